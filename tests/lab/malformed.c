// SPDX-License-Identifier: GPL-2.0-or-later
/* Sends zeroflap.ko requests that are valid but for a few seeded mistakes, and prints how often
 * each answer came, as JSON. The first round has no mistakes.
 *
 *   malformed PORT-ID ROUNDS
 */
#include <string.h>

#include "errno_name.h"
#include "kernel/kmod.h"

#define MAX_ERRNO 256

static const uint8_t commands[] = {
	ZEROFLAP_CMD_PORT_GET,	 ZEROFLAP_CMD_PORT_WATCH, ZEROFLAP_CMD_LOG_GET,
	ZEROFLAP_CMD_EVENT_GET,	 ZEROFLAP_CMD_PAGE_GET,	  ZEROFLAP_CMD_SNAPSHOT_SET,
	ZEROFLAP_CMD_MODULE_ACT, ZEROFLAP_CMD_HEALTH_SET,
};

static unsigned short seed[3] = { 1, 2, 3 };

static size_t below(size_t limit)
{
	return nrand48(seed) % limit;
}

static void put_ranges(struct nlmsghdr *message, size_t count)
{
	while (count--) {
		struct nlattr *range = mnl_attr_nest_start(message, ZEROFLAP_A_MODULE_RANGE);

		mnl_attr_put_u8(message, ZEROFLAP_A_PAGE_NUMBER, 0x11);
		mnl_attr_put_u8(message, ZEROFLAP_A_PAGE_OFFSET, 128);
		mnl_attr_put_u8(message, ZEROFLAP_A_PAGE_LENGTH, 128);
		mnl_attr_nest_end(message, range);
	}
}

static void put_health(struct nlmsghdr *message, size_t reason_length)
{
	struct nlattr *health = mnl_attr_nest_start(message, ZEROFLAP_A_PUBLISH_HEALTH);
	char reason[2 * ZEROFLAP_MAX_REASON_LEN] = {};

	memset(reason, 'x', reason_length);
	mnl_attr_put_u32(message, ZEROFLAP_A_HEALTH_STATE, ZEROFLAP_HEALTH_STATE_OK);
	mnl_attr_put_strz(message, ZEROFLAP_A_HEALTH_REASON, reason);
	mnl_attr_nest_end(message, health);
}

/* `excess` takes whatever has a limit beyond it. */
static void put_request(struct nlmsghdr *message, uint8_t command, uint32_t port, bool excess)
{
	switch (command) {
	case ZEROFLAP_CMD_PORT_WATCH:
		mnl_attr_put_u32(message, ZEROFLAP_A_WATCH_IFINDEX, excess ? UINT32_MAX : 1);
		break;
	case ZEROFLAP_CMD_EVENT_GET:
		mnl_attr_put_u64(message, ZEROFLAP_A_EVENT_SEQ, excess ? UINT64_MAX : 1);
		break;
	case ZEROFLAP_CMD_SNAPSHOT_SET:
		mnl_attr_put(message, ZEROFLAP_A_MODULE_CUSTOM, 0, "");
		/* fall through */
	case ZEROFLAP_CMD_PAGE_GET:
		mnl_attr_put_u32(message, ZEROFLAP_A_MODULE_PORT_ID, port);
		put_ranges(message, excess ? ZEROFLAP_MAX_PAGES + 1 : 2);
		break;
	case ZEROFLAP_CMD_MODULE_ACT:
		mnl_attr_put_u32(message, ZEROFLAP_A_MODULE_PORT_ID, port);
		mnl_attr_put_u32(message, ZEROFLAP_A_MODULE_OPERATION,
				 ZEROFLAP_OPERATION_SNR_SELECT);
		mnl_attr_put_u8(message, ZEROFLAP_A_MODULE_LANE, excess ? UINT8_MAX : 1);
		break;
	case ZEROFLAP_CMD_HEALTH_SET:
		mnl_attr_put_u32(message, ZEROFLAP_A_PUBLISH_PORT_ID, port);
		put_health(message, ZEROFLAP_MAX_REASON_LEN + excess);
		break;
	default:
		break;
	}
}

/* The netlink header's type stays, so that the message reaches this family and no other. */
static void spoil(struct nlmsghdr *message)
{
	uint8_t *payload = mnl_nlmsg_get_payload(message);
	size_t size = mnl_nlmsg_get_payload_len(message);

	if (below(4) == 0)
		message->nlmsg_len -= below(size + 1);
	for (size_t count = below(3); count > 0; count--)
		payload[below(size)] = below(2) ? below(16) : below(256);
}

int main(int argc, char **argv)
{
	long answers[MAX_ERRNO] = {};
	struct kernel *kernel = NULL;
	struct family family = {};

	if (argc != 3 || kernel_open(&kernel) < 0 || kernel_find_families(kernel, &family) < 0 ||
	    !family.id) {
		fputs("usage: malformed PORT-ID ROUNDS, with zeroflap.ko loaded\n", stderr);
		return 2;
	}

	for (long round = 0; round < strtol(argv[2], NULL, 10); round++) {
		for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
			bool dump = commands[i] == ZEROFLAP_CMD_PORT_GET ||
				    commands[i] == ZEROFLAP_CMD_EVENT_GET;
			struct nlmsghdr *message = netlink_begin_generic(
				kernel->generic, family.id, commands[i], dump ? NLM_F_DUMP : 0);

			put_request(message, commands[i], strtol(argv[1], NULL, 10),
				    round > 0 && below(8) == 0);
			if (round > 0)
				spoil(message);
			answers[-netlink_talk(kernel->generic, NULL, NULL) % MAX_ERRNO]++;
		}
	}

	printf("{\"ok\": %ld", answers[0]);
	for (int error = 1; error < MAX_ERRNO; error++)
		if (answers[error])
			printf(", \"%s\": %ld", errno_name(error), answers[error]);
	puts("}");
	kernel_free(kernel);
	return EXIT_SUCCESS;
}
