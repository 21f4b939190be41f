// SPDX-License-Identifier: GPL-2.0-or-later
#include "job_devices.h"

#include <glob.h>
#include <limits.h>

#include "cli/rails.h"

#define RDMA_CLASS "/sys/class/infiniband/"

static struct job_device *find(const job_device_list *all, const struct job_device *like)
{
	ARRAY_EACH(device, *all)
		if (text_equal(device->name.text, like->name.text) &&
		    device->number == like->number)
			return device;
	return NULL;
}

static struct job_device named(const char *name)
{
	const char *slash = strchr(name, '/');
	struct job_device device = { .number = slash ? strtol(slash + 1, NULL, 10) : 0 };

	snprintf(device.name.text, sizeof(device.name.text), "%.*s", (int)strcspn(name, "/"), name);
	return device;
}

/* Several ports can have one RDMA device, as those of a bond do. A NIC that has gone speaks for a
 * name only if no other has it now: after a boot, mlx5_4 moves up to mlx5_3. */
static void add(job_device_list *all, struct job_device like, const json_t *port, int64_t rank)
{
	struct job_device *device = find(all, &like);

	if (device && code_at(port, "link", link) == LINK_ABSENT)
		return;
	device = device ?: ARRAY_ADD(*all, like);
	device->critical |= port_is(port, HEALTH_CRITICAL);
	device->usable = (device->usable || port_is_usable(port)) && !device->critical;
	device->rank = MAX(device->rank, port_rank(port, rank));
}

static void add_ports(job_device_list *all, const json_t *ports, int64_t rank, bool absent)
{
	JSON_EACH(port, ports) {
		const char *name = json_get_text(port, "port"), *rdma = port_rdma_name(port);

		if ((code_at(port, "link", link) == LINK_ABSENT) != absent)
			continue;
		if (rdma)
			add(all, named(rdma), port, rank);
		if (name && name != rdma)
			add(all, named(name), port, rank);
	}
}

/* The port whose cable a virtual function uses; NULL for any other device. */
static const json_t *parent_of(const json_t *ports, const char *device)
{
	CLEANUP(free) char *path = must_format(RDMA_CLASS "%s/device", device);
	char target[PATH_MAX] = "";

	if (readlink(path, target, sizeof(target) - 1) < 0)
		return NULL;
	JSON_EACH(port, ports)
		JSON_EACH(address, json_object_get(port, "vfs"))
			if (text_equal(json_string_value(address), basename(target)))
				return port;
	return NULL;
}

/* It reads only names, since a read of a port's state can wait for the NIC's firmware. */
static void compare_with_sysfs(job_device_list *all, const json_t *ports, int64_t rank)
{
	job_device_list visible = {};
	glob_t found = {};

	(void)glob(RDMA_CLASS "*/ports/*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct job_device device = named(found.gl_pathv[i] + strlen(RDMA_CLASS));

		device.number = strtol(basename(found.gl_pathv[i]), NULL, 10);
		ARRAY_ADD(visible, device);
		if (!find(all, &device))
			add(all, device, parent_of(ports, device.name.text), rank);
	}
	ARRAY_EACH(device, *all)
		if (device->number && visible.count && !find(&visible, device))
			device->usable = false;
	ARRAY_CLEAR(visible);
	globfree(&found);
}

static int compare_devices(const void *a, const void *b)
{
	const struct job_device *left = a, *right = b;

	return strverscmp(left->name.text, right->name.text)
		       ?: COMPARE(left->number, right->number);
}

job_device_list job_devices_of(const json_t *status)
{
	const json_t *ports = json_object_get(status, "ports");
	int64_t rank = rails_rank(ports);
	job_device_list all = {};

	add_ports(&all, ports, rank, false);
	add_ports(&all, ports, rank, true);
	compare_with_sysfs(&all, ports, rank);
	ARRAY_SORT(all, compare_devices);
	return all;
}
