// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/ib_port.h"

#include "base/text.h"
#include "kernel/device.h"
#include "kernel/sysfs.h"

static size_t count_ports(const struct link_list *all, const char *device)
{
	size_t count = 0;

	ARRAY_EACH(link, *all)
		count += text_equal(rdma_device_of(link->name).text, device);
	return count;
}

/* A NIC whose cable has several planes gets a second device for managing them, with a port for
 * each. sysfs does not give its type, and its name is only by custom "smi" and a number. */
static bool is_plane(const struct link_list *all, const struct link_info *link)
{
	struct rdma_device_name own = rdma_device_of(link->name);

	if (strstr(own.text, "smi"))
		return true;
	if (!link->physical || count_ports(all, own.text) == 1)
		return false;
	ARRAY_EACH(other, *all)
		if (text_equal(other->device, link->device) &&
		    count_ports(all, rdma_device_of(other->name).text) < count_ports(all, own.text))
			return true;
	return false;
}

void ib_port_list(struct link_list *found)
{
	CLEANUP(globfree) glob_t folders = sysfs_glob(RDMA_PORTS);
	struct link_list all = {};

	for (size_t i = 0; i < folders.gl_pathc; i++) {
		struct link_info link = { .admin_up = true };

		if (!device_is_infiniband(folders.gl_pathv[i]) &&
		    !device_is_efa(folders.gl_pathv[i]))
			continue;
		device_describe_rdma(folders.gl_pathv[i], &link);
		ARRAY_ADD(all, link);
	}
	ARRAY_EACH(link, all)
		if (!is_plane(&all, link))
			ARRAY_ADD(*found, *link);
	ARRAY_CLEAR(all);
}

enum ib_condition ib_port_read_state(const char *folder)
{
	char logical[64], physical[64];

	if (!sysfs_text(physical, sizeof(physical), "%s/phys_state", folder) ||
	    (!sysfs_text(logical, sizeof(logical), "%s/state", folder) &&
	     sysfs_exists("%s/state", folder)))
		return IB_UNREADABLE;
	return ib_condition_of(ib_logical_by_name(logical), ib_physical_by_name(physical))
		       ?: IB_UNREADABLE;
}

struct ib_rate ib_port_read_rate(const char *folder)
{
	char text[64];

	(void)sysfs_text(text, sizeof(text), "%s/rate", folder);
	return ib_rate_parse(text);
}

int64_t ib_port_read_counter(const char *folder, enum ib_counter counter)
{
	int64_t count = sysfs_number("%s/counters/%s", folder, ib_counters[counter].file);

	if (count >= 0)
		return count;
	return sysfs_exists("%s/counters/%s", folder, ib_counters[counter].file) ? -EIO : -ENOENT;
}

void ib_port_identify(const char *folder, char driver[32], char firmware[64])
{
	char board[28];

	(void)sysfs_link_name(driver, 32, "%s/../../device/driver", folder);
	if (sysfs_text(firmware, 32, "%s/../../fw_ver", folder) &&
	    sysfs_text(board, sizeof(board), "%s/../../board_id", folder))
		text_append(firmware, 64, " (%s)", board);
}

bool ib_port_find_netdev(const char *folder, const struct link_info *link, char name[IF_NAMESIZE])
{
	CLEANUP(globfree) glob_t netdevs = sysfs_glob("%s/../../device/net/*", folder);

	for (size_t i = 0; i < netdevs.gl_pathc; i++) {
		const char *netdev = netdevs.gl_pathv[i];

		if (sysfs_number("%s/dev_port", netdev) != link->number ||
		    sysfs_exists("%s/parent", netdev))
			continue;
		snprintf(name, IF_NAMESIZE, "%s", strrchr(netdev, '/') + 1);
		return true;
	}
	return false;
}

bool ib_driver_is_unloaded(const char *driver)
{
	char state[16];

	(void)sysfs_text(state, sizeof(state), "/sys/module/mlx5_ib/initstate");
	return device_is_mlx5(driver) && sysfs_exists("/sys/module") && !text_equal(state, "live");
}

bool ib_port_has_verbs(const struct link_info *link)
{
	CLEANUP(globfree) glob_t files = sysfs_glob("/sys/class/infiniband_verbs/uverbs*/ibdev");
	struct rdma_device_name device;

	for (size_t i = 0; i < files.gl_pathc; i++)
		if (sysfs_text(device.text, sizeof(device.text), "%s", files.gl_pathv[i]) &&
		    rdma_name_matches(device.text, link->name))
			return true;
	return false;
}
