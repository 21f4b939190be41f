// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/device.h"

#include <net/if.h>

#include "base/json.h"
#include "base/text.h"
#include "kernel/sysfs.h"

#define DEVICE "/sys/bus/%s/devices/%s"

/* The number after `letter`, with `*text` moved past it; -1 if there is none. */
static int take_number(const char **text, char letter)
{
	size_t digits = **text == letter ? strspn(*text + 1, "0123456789") : 0;

	if (!digits || digits > 4)
		return -1;
	*text += 1 + digits;
	return (int)strtol(*text - digits, NULL, 10);
}

struct panel_name device_panel_name(const struct link_info *link)
{
	const char *rest = link->phys_name;
	int port = take_number(&rest, 'p'), child = take_number(&rest, 's');

	return *rest || port < 0 ? (struct panel_name){ -1, -1 }
				 : (struct panel_name){ port, child };
}

void device_find_parent(struct link_info *link)
{
	char name[IF_NAMESIZE];

	/* udev may have renamed the link since the kernel described it. */
	if (if_indextoname(link->ifindex, name) &&
	    sysfs_link_name(link->device, sizeof(link->device), "/sys/class/net/%s/device", name))
		(void)sysfs_link_name(link->bus, sizeof(link->bus),
				      "/sys/class/net/%s/device/subsystem", name);
}

bool device_is_representor(const struct link_info *link)
{
	/* rtnetlink calls them pf0vf1, pf0sf2 or c1pf0. */
	return link->role == ROLE_REPRESENTOR || strstr(link->phys_name, "pf");
}

bool device_is_mlx5(const char *driver)
{
	return driver && strstr(driver, "mlx5");
}

/* A virtual function whose PF is out of sight, as in a virtual machine, is all the NIC there is. */
bool device_has_cable(const struct link_info *link)
{
	return link->physical && !device_is_representor(link) &&
	       !text_equal(link->bus, "auxiliary") &&
	       !sysfs_exists(DEVICE "/physfn", link->bus, link->device) &&
	       !sysfs_exists(DEVICE "/ieee80211", link->bus, link->device);
}

bool device_is_mlx5_port(const struct link_info *link)
{
	char driver[32];

	return text_equal(link->bus, "pci") && device_has_cable(link) &&
	       sysfs_link_name(driver, sizeof(driver), DEVICE "/driver", link->bus, link->device) &&
	       device_is_mlx5(driver);
}

bool device_has_driver(const struct link_info *link)
{
	return link->bus[0] && sysfs_exists(DEVICE "/driver", link->bus, link->device);
}

/* The folder lasts as long as it has a port, although it lists only those of our namespace. */
bool device_has_ports(const struct link_info *link)
{
	return device_has_driver(link) &&
	       sysfs_exists(DEVICE "/%s", link->bus, link->device,
			    link->kind == PORT_INFINIBAND ? "infiniband" : "net");
}

json_t *device_list_vfs(const struct link_info *link)
{
	json_t *list = NULL;
	char address[64];

	for (unsigned i = 0; sysfs_link_name(address, sizeof(address), DEVICE "/virtfn%u",
					     link->bus, link->device, i);
	     i++) {
		list = list ?: must(json_array());
		json_add_text(list, "%s", address);
	}
	return list;
}

static void add_aer_total(const struct link_info *link, const char *file, enum metric metric,
			  struct reading *reading)
{
	static const char *const ends[] = { ".", ".." };

	for (size_t end = 0; end < ARRAY_SIZE(ends); end++) {
		char text[1024];
		const char *total = sysfs_text(text, sizeof(text), DEVICE "/%s/%s", link->bus,
					       link->device, ends[end], file)
					    ? strstr(text, "TOTAL_ERR_")
					    : NULL;

		if (total)
			reading_set(
				reading, metric, 0,
				(reading->length[metric] ? reading_get(reading, metric, 0) : 0) +
					strtod(total + strcspn(total, " "), NULL));
	}
}

void device_read_aer(const struct link_info *link, struct reading *reading)
{
	add_aer_total(link, "aer_dev_correctable", METRIC_PCIE_CORRECTED, reading);
	add_aer_total(link, "aer_dev_nonfatal", METRIC_PCIE_FAILED, reading);
	add_aer_total(link, "aer_dev_fatal", METRIC_PCIE_FAILED, reading);
}

/* A virtual function says 0 or 255, and a device that no longer answers has all six bits set. */
static int64_t read_width(const struct link_info *link, const char *file)
{
	int64_t width = sysfs_number(DEVICE "/%s", link->bus, link->device, file);

	return width >= 1 && width <= 32 ? width : 0;
}

/* As in "32.0 GT/s PCIe", "8 GT/s" or "Unknown". */
static maybe_number read_speed(const struct link_info *link, const char *file)
{
	char text[32], *unit;

	(void)sysfs_text(text, sizeof(text), DEVICE "/%s", link->bus, link->device, file);

	double speed = strtod(text, &unit);

	if (speed > 0 && speed < 1e4 && !strncmp(unit, " GT/s", 5))
		return (maybe_number)KNOWN(speed);
	return (maybe_number){};
}

bool device_read_pcie(const struct link_info *link, struct pcie_link *ret)
{
	if (!text_equal(link->bus, "pci"))
		return false;
	*ret = (struct pcie_link){ .width = read_width(link, "current_link_width"),
				   .max_width = read_width(link, "max_link_width"),
				   .slot_width = read_width(link, "../max_link_width"),
				   .speed_gts = read_speed(link, "current_link_speed"),
				   .max_speed_gts = read_speed(link, "max_link_speed"),
				   .slot_speed_gts = read_speed(link, "../max_link_speed") };
	return ret->width || ret->speed_gts.known;
}

void device_describe_rdma(const char *folder, struct link_info *link)
{
	const char *device = folder + strlen(RDMA_CLASS);
	unsigned long port = strtoul(strrchr(folder, '/') + 1, NULL, 10);

	snprintf(link->name, sizeof(link->name), "%.*s/%lu", (int)strcspn(device, "/"), device,
		 port);
	link->kind = PORT_INFINIBAND;
	link->number = port - 1;
	(void)sysfs_link_name(link->device, sizeof(link->device), "%s/../../device", folder);
	link->physical =
		sysfs_link_name(link->bus, sizeof(link->bus), "%s/../../device/subsystem", folder);
}

void device_rdma_netdev(const char *folder, char netdev[RDMA_NETDEV_SIZE])
{
	if (!sysfs_text(netdev, RDMA_NETDEV_SIZE, "%s/../../parent", folder))
		(void)sysfs_text(netdev, RDMA_NETDEV_SIZE, "%s/gid_attrs/ndevs/0", folder);
}

bool device_is_infiniband(const char *folder)
{
	char layer[32];

	return sysfs_text(layer, sizeof(layer), "%s/link_layer", folder) &&
	       text_equal(layer, "InfiniBand");
}

bool device_is_efa(const char *folder)
{
	char layer[32];

	return sysfs_text(layer, sizeof(layer), "%s/link_layer", folder) &&
	       text_equal(layer, "Unknown") && sysfs_exists("%s/hw_counters", folder);
}

void device_find_rdma(const struct link_info *link, char folder[RDMA_FOLDER_SIZE])
{
	if (link->kind == PORT_INFINIBAND) {
		snprintf(folder, RDMA_FOLDER_SIZE, RDMA_CLASS "%.*s/ports/%u",
			 (int)strcspn(link->name, "/"), link->name, link->number + 1);
		return;
	}

	CLEANUP(globfree) glob_t ports = sysfs_glob(RDMA_PORTS);

	folder[0] = '\0';
	for (size_t i = 0; i < ports.gl_pathc && !folder[0]; i++) {
		struct link_info rdma = {};
		char netdev[RDMA_NETDEV_SIZE];

		/* A bonded port's addresses name the bond, and a soft device has no bus. */
		device_describe_rdma(ports.gl_pathv[i], &rdma);
		device_rdma_netdev(ports.gl_pathv[i], netdev);
		if ((!link->netns && text_equal(netdev, link->name)) ||
		    (rdma.physical && text_equal(rdma.device, link->device) &&
		     rdma.number == link->number))
			snprintf(folder, RDMA_FOLDER_SIZE, "%s", ports.gl_pathv[i]);
	}
}
