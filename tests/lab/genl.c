// SPDX-License-Identifier: GPL-2.0-or-later
/* Talks to zeroflap.ko directly, with requests that the daemon would never make.
 * Prints "ok", or the name of the error.
 *
 *   genl join | ports | replay SEQ | read PORT-ID PAGE OFFSET LENGTH | act PORT-ID OPERATION |
 *        publish PORT-ID STATE | mode IFINDEX SPEED LANES
 */
#include <inttypes.h>

#include "base/text.h"
#include "errno_name.h"
#include "kernel/ethtool.h"
#include "kernel/kmod.h"

static int list_ports(struct kernel *kernel, uint16_t family)
{
	struct link_list ports = {};
	int r = kmod_dump_ports(kernel, family, &ports);

	for (size_t i = 0; i < ports.count; i++)
		printf("%s %u %s\n", ports.items[i].name, ports.items[i].kmod_id,
		       ports.items[i].phys_name);
	free(ports.items);
	return r;
}

static int replay(struct kernel *kernel, uint16_t family, uint64_t from)
{
	struct kmod_events events = {};
	int r = kmod_replay(kernel, family, from, &events);

	for (size_t i = 0; i < events.count; i++) {
		struct kmod_event *event = &events.items[i];

		printf("%" PRIu64 " %" PRIu64 " %d %s %u %zu\n", event->seq, event->lost,
		       event->type, event->link.name, event->count, event->evidence.image.count);
		image_clear(&event->evidence.image);
	}
	free(events.items);
	return r;
}

static int publish(struct kernel *kernel, uint16_t family, uint32_t port, uint32_t state)
{
	struct nlmsghdr *message =
		netlink_begin_generic(kernel->generic, family, ZEROFLAP_CMD_HEALTH_SET, 0);

	mnl_attr_put_u32(message, ZEROFLAP_A_PUBLISH_PORT_ID, port);

	struct nlattr *health = mnl_attr_nest_start(message, ZEROFLAP_A_PUBLISH_HEALTH);

	mnl_attr_put_u32(message, ZEROFLAP_A_HEALTH_STATE, state);
	mnl_attr_nest_end(message, health);
	return netlink_talk(kernel->generic, NULL, NULL);
}

static int request(struct kernel *kernel, struct family family, const char *verb,
		   const long *numbers)
{
	struct transfer transfer = { .range = RANGE(numbers[1], numbers[2], numbers[3]) };
	int64_t held_us = 0;

	if (text_equal(verb, "join"))
		return netlink_join(kernel->generic, family.group);
	if (text_equal(verb, "ports"))
		return list_ports(kernel, family.id);
	if (text_equal(verb, "replay"))
		return replay(kernel, family.id, numbers[0]);
	if (text_equal(verb, "publish"))
		return publish(kernel, family.id, numbers[0], numbers[1]);
	if (text_equal(verb, "mode"))
		return ethtool_set_mode(
			kernel, numbers[0],
			&(struct link_mode){ .speed_mbps = numbers[1], .lanes = numbers[2] });
	if (text_equal(verb, "read")) {
		(void)kmod_read(kernel, (struct kmod_port){ family.id, numbers[0] }, &transfer, 1,
				&held_us);
		return transfer.error;
	}

	struct nlmsghdr *message =
		netlink_begin_generic(kernel->generic, family.id, ZEROFLAP_CMD_MODULE_ACT, 0);

	mnl_attr_put_u32(message, ZEROFLAP_A_MODULE_PORT_ID, numbers[0]);
	mnl_attr_put_u32(message, ZEROFLAP_A_MODULE_OPERATION, numbers[1]);
	return netlink_talk(kernel->generic, NULL, NULL);
}

int main(int argc, char **argv)
{
	struct kernel *kernel = NULL;
	struct family family = {};
	long numbers[4] = {};

	for (int i = 2; i < argc && i < 6; i++)
		numbers[i - 2] = strtol(argv[i], NULL, 0);

	int r = kernel_open(&kernel) ?: kernel_find_families(kernel, &family);

	if (r == 0)
		r = family.id ? request(kernel, family, argv[1], numbers) : -ENOENT;
	puts(r < 0 ? errno_name(-r) : "ok");
	kernel_free(kernel);
	return EXIT_SUCCESS;
}
