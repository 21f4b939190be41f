// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/ethtool.h"

#include <math.h>

#include "base/text.h"
#include "kernel/ethtool_ioctl.h"
#include "kernel/uapi.h"

/* The header is attribute 1 of every message but STATS_GET. */
static struct nlmsghdr *begin(struct kernel *kernel, uint8_t command, uint32_t ifindex,
			      uint32_t flags)
{
	struct nlmsghdr *message =
		netlink_begin_generic(kernel->generic, kernel->ethtool.id, command, 0);
	struct nlattr *header = mnl_attr_nest_start(
		message, command == ETHTOOL_MSG_STATS_GET ? ETHTOOL_A_STATS_HEADER : 1);

	mnl_attr_put_u32(message, ETHTOOL_A_HEADER_DEV_INDEX, ifindex);
	mnl_attr_put_u32(message, ETHTOOL_A_HEADER_FLAGS, ETHTOOL_FLAG_COMPACT_BITSETS | flags);
	mnl_attr_nest_end(message, header);
	return message;
}

static int talk(struct kernel *kernel, netlink_handler handler, void *context)
{
	return kernel->ethtool.id ? netlink_talk(kernel->generic, handler, context) : -EOPNOTSUPP;
}

static void set_counter(struct reading *reading, enum metric metric, const struct nlattr *attribute)
{
	if (attribute)
		reading_set(reading, metric, 0, (double)attribute_number(attribute, 0));
}

static void read_modes(const struct nlattr *bitset, char text[MODES_TEXT_SIZE])
{
	const struct nlattr *value = attributes_of_nest(bitset).of[ETHTOOL_A_BITSET_VALUE];
	uint32_t words[MODES_TEXT_SIZE / 8] = {};
	size_t count = ARRAY_SIZE(words);

	if (value)
		memcpy(words, mnl_attr_get_payload(value),
		       MIN(sizeof(words), mnl_attr_get_payload_len(value)));
	while (count && !words[count - 1])
		count--;
	text[0] = '\0';
	for (size_t i = 0; i < count; i++)
		snprintf(text + 8 * i, 9, "%08x", words[i]);
}

static void put_modes(struct nlmsghdr *message, const char *text)
{
	struct nlattr *bitset = mnl_attr_nest_start(message, ETHTOOL_A_LINKMODES_OURS);
	uint32_t words[MODES_TEXT_SIZE / 8] = {};
	size_t count = MIN(strlen(text) / 8, ARRAY_SIZE(words));

	for (size_t i = 0; i < count; i++) {
		char word[9] = "";

		memcpy(word, text + 8 * i, 8);
		words[i] = strtoul(word, NULL, 16);
	}
	mnl_attr_put(message, ETHTOOL_A_BITSET_NOMASK, 0, "");
	mnl_attr_put_u32(message, ETHTOOL_A_BITSET_SIZE, 32 * count);
	mnl_attr_put(message, ETHTOOL_A_BITSET_VALUE, count * sizeof(words[0]), words);
	mnl_attr_nest_end(message, bitset);
}

static void on_mode(const struct nlmsghdr *message, void *context)
{
	struct attributes attributes = attributes_of_generic(message);
	uint32_t speed = attribute_number(attributes.of[ETHTOOL_A_LINKMODES_SPEED], 0);
	struct link_mode *mode = context;

	mode->autoneg = attribute_number(attributes.of[ETHTOOL_A_LINKMODES_AUTONEG], 0);
	read_modes(attributes.of[ETHTOOL_A_LINKMODES_OURS], mode->advertised);
	/* Without a carrier the speed is unknown, and the last one known is kept. */
	if (!speed || speed > INT32_MAX)
		return;
	mode->speed_mbps = speed;
	mode->lanes = attribute_number(attributes.of[ETHTOOL_A_LINKMODES_LANES], 0);
}

int ethtool_read_mode(struct kernel *kernel, uint32_t ifindex, struct link_mode *mode)
{
	begin(kernel, ETHTOOL_MSG_LINKMODES_GET, ifindex, 0);
	return talk(kernel, on_mode, mode);
}

static int set_mode(struct kernel *kernel, uint32_t ifindex, const struct link_mode *mode,
		    bool with_lanes)
{
	struct nlmsghdr *message = begin(kernel, ETHTOOL_MSG_LINKMODES_SET, ifindex, 0);

	mnl_attr_put_u8(message, ETHTOOL_A_LINKMODES_AUTONEG, mode->autoneg);
	/* A forced speed narrows what mlx5 advertises, and autoneg alone leaves that as it is. With
	 * a duplex but no modes, the kernel advertises all that the port supports. */
	if (mode->autoneg && mode->advertised[0])
		put_modes(message, mode->advertised);
	else
		mnl_attr_put_u8(message, ETHTOOL_A_LINKMODES_DUPLEX, DUPLEX_FULL);
	if (!mode->autoneg) {
		mnl_attr_put_u32(message, ETHTOOL_A_LINKMODES_SPEED, mode->speed_mbps);
		if (with_lanes)
			mnl_attr_put_u32(message, ETHTOOL_A_LINKMODES_LANES, mode->lanes);
	}
	return talk(kernel, NULL, NULL);
}

/* Many drivers do not take a number of lanes, and choose it by the speed. So do all before 5.12. */
int ethtool_set_mode(struct kernel *kernel, uint32_t ifindex, const struct link_mode *mode)
{
	int r = set_mode(kernel, ifindex, mode, true);

	if (r == -EOPNOTSUPP || text_equal(kernel->generic->complaint, "Unknown attribute type"))
		r = set_mode(kernel, ifindex, mode, false);
	return r;
}

struct fec_reply {
	struct link_mode *mode;
	struct reading *reading;
};

/* An array of the total and then each lane; empty if the driver does not count it. */
static void set_fec_counter(struct reading *reading, const struct nlattr *attribute,
			    enum metric total, int per_lane)
{
	for (size_t i = 0; attribute && i < mnl_attr_get_payload_len(attribute) / sizeof(uint64_t);
	     i++) {
		uint64_t count;

		memcpy(&count, (const uint8_t *)mnl_attr_get_payload(attribute) + i * sizeof(count),
		       sizeof(count));
		if (!i)
			reading_set(reading, total, 0, (double)count);
		else if (per_lane >= 0)
			reading_set(reading, per_lane, i - 1, (double)count);
	}
}

/* A bin that spans several counts of errors is given at the lowest, and the others are unknown. */
static void on_fec_bin(const struct nlattr *nest, void *context)
{
	struct attributes bin = attributes_of_nest(nest);
	unsigned low = attribute_number(bin.of[ETHTOOL_A_FEC_HIST_BIN_LOW], MAX_FEC_BINS);

	if (!bin.of[ETHTOOL_A_FEC_HIST_BIN_VAL])
		return;
	reading_set(
		context, METRIC_FEC_BINS,
		MIN(attribute_number(bin.of[ETHTOOL_A_FEC_HIST_BIN_HIGH], low), MAX_FEC_BINS - 1),
		NAN);
	reading_set(context, METRIC_FEC_BINS, low,
		    (double)attribute_number(bin.of[ETHTOOL_A_FEC_HIST_BIN_VAL], 0));
}

static void on_fec(const struct nlmsghdr *message, void *context)
{
	struct attributes attributes = attributes_of_generic(message);
	struct attributes stats = attributes_of_nest(attributes.of[ETHTOOL_A_FEC_STATS]);
	struct fec_reply *reply = context;

	reply->mode->fec_bit = (int)attribute_number(attributes.of[ETHTOOL_A_FEC_ACTIVE], 0);
	set_fec_counter(reply->reading, stats.of[ETHTOOL_A_FEC_STAT_CORRECTED], METRIC_FEC_BLOCKS,
			-1);
	set_fec_counter(reply->reading, stats.of[ETHTOOL_A_FEC_STAT_UNCORR], METRIC_FEC_LOST, -1);
	set_fec_counter(reply->reading, stats.of[ETHTOOL_A_FEC_STAT_CORR_BITS], METRIC_FEC_BITS,
			METRIC_FEC_LANE_BITS);
	if (attributes.of[ETHTOOL_A_FEC_STATS])
		attributes_visit(PAYLOAD_OF_NEST(attributes.of[ETHTOOL_A_FEC_STATS]),
				 ETHTOOL_A_FEC_STAT_HIST, on_fec_bin, reply->reading);
}

int ethtool_read_fec(struct kernel *kernel, uint32_t ifindex, struct link_mode *mode,
		     struct reading *reading)
{
	begin(kernel, ETHTOOL_MSG_FEC_GET, ifindex, ETHTOOL_FLAG_STATS);

	int r = talk(kernel, on_fec, &(struct fec_reply){ mode, reading });

	return r == -EOPNOTSUPP ? ethtool_ioctl_read_fec(kernel, ifindex, &mode->fec_bit) : r;
}

static void on_pauses(const struct nlmsghdr *message, void *context)
{
	struct attributes stats =
		attributes_of_nest(attributes_of_generic(message).of[ETHTOOL_A_PAUSE_STATS]);

	set_counter(context, METRIC_RX_PAUSES, stats.of[ETHTOOL_A_PAUSE_STAT_RX_FRAMES]);
	set_counter(context, METRIC_TX_PAUSES, stats.of[ETHTOOL_A_PAUSE_STAT_TX_FRAMES]);
}

int ethtool_read_pauses(struct kernel *kernel, uint32_t ifindex, struct reading *reading)
{
	begin(kernel, ETHTOOL_MSG_PAUSE_GET, ifindex, ETHTOOL_FLAG_STATS);
	return talk(kernel, on_pauses, reading);
}

struct group_reply {
	struct reading *reading;
	uint64_t group;
};

/* Each counter is alone in a nest, under a number that means something only in its group. */
static void on_group_counter(const struct nlattr *nest, void *context)
{
	struct attributes counter = attributes_of_nest(nest);
	struct group_reply *reply = context;

	if (reply->group == ETHTOOL_STATS_ETH_PHY)
		set_counter(reply->reading, METRIC_SYMBOL_ERRORS,
			    counter.of[ETHTOOL_A_STATS_ETH_PHY_5_SYM_ERR]);
	else if (reply->group == ETHTOOL_STATS_ETH_MAC)
		set_counter(reply->reading, METRIC_CRC_ERRORS,
			    counter.of[ETHTOOL_A_STATS_ETH_MAC_6_FCS_ERR]);
}

static void on_group(const struct nlattr *nest, void *context)
{
	struct group_reply reply = {
		context, attribute_number(attributes_of_nest(nest).of[ETHTOOL_A_STATS_GRP_ID], -1)
	};

	attributes_visit(PAYLOAD_OF_NEST(nest), ETHTOOL_A_STATS_GRP_STAT, on_group_counter, &reply);
}

static void on_groups(const struct nlmsghdr *message, void *context)
{
	attributes_visit(PAYLOAD_OF_GENERIC(message), ETHTOOL_A_STATS_GRP, on_group, context);
}

int ethtool_read_errors(struct kernel *kernel, uint32_t ifindex, struct reading *reading)
{
	struct nlmsghdr *message = begin(kernel, ETHTOOL_MSG_STATS_GET, ifindex, 0);
	struct nlattr *groups = mnl_attr_nest_start(message, ETHTOOL_A_STATS_GROUPS);

	mnl_attr_put(message, ETHTOOL_A_BITSET_NOMASK, 0, "");
	mnl_attr_put_u32(message, ETHTOOL_A_BITSET_SIZE, ETHTOOL_STATS_ETH_MAC + 1);
	mnl_attr_put_u32(message, ETHTOOL_A_BITSET_VALUE,
			 1 << ETHTOOL_STATS_ETH_PHY | 1 << ETHTOOL_STATS_ETH_MAC);
	mnl_attr_nest_end(message, groups);
	return talk(kernel, on_groups, reading);
}

static void on_state(const struct nlmsghdr *message, void *context)
{
	struct attributes attributes = attributes_of_generic(message);
	struct down_evidence *evidence = context;

	evidence->state = (int)attribute_number(attributes.of[ETHTOOL_A_LINKSTATE_EXT_STATE], -1);
	evidence->substate =
		(int)attribute_number(attributes.of[ETHTOOL_A_LINKSTATE_EXT_SUBSTATE], -1);
	if (attributes.of[ETHTOOL_A_LINKSTATE_EXT_DOWN_CNT])
		evidence->link_down_events = (double)attribute_number(
			attributes.of[ETHTOOL_A_LINKSTATE_EXT_DOWN_CNT], 0);
}

int ethtool_read_state(struct kernel *kernel, uint32_t ifindex, struct down_evidence *evidence)
{
	evidence->state = evidence->substate = -1;
	evidence->link_down_events = NAN;
	begin(kernel, ETHTOOL_MSG_LINKSTATE_GET, ifindex, ETHTOOL_FLAG_STATS);

	int r = talk(kernel, on_state, evidence);

	/* Before Linux 6.2 there is no count of downs, and the flag is refused. */
	if (r != -EINVAL && r != -EOPNOTSUPP)
		return r;
	begin(kernel, ETHTOOL_MSG_LINKSTATE_GET, ifindex, 0);
	return talk(kernel, on_state, evidence);
}

static void on_page(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *data = attributes_of_generic(message).of[ETHTOOL_A_MODULE_EEPROM_DATA];
	struct transfer *transfer = context;

	/* Some drivers report part of a range, or none of it, as success. */
	if (!data || mnl_attr_get_payload_len(data) != transfer->range.length)
		return;
	memcpy(transfer->data, mnl_attr_get_payload(data), transfer->range.length);
	transfer->error = 0;
}

void ethtool_read_page(struct kernel *kernel, uint32_t ifindex, struct transfer *transfer)
{
	struct nlmsghdr *message = begin(kernel, ETHTOOL_MSG_MODULE_EEPROM_GET, ifindex, 0);

	mnl_attr_put_u32(message, ETHTOOL_A_MODULE_EEPROM_OFFSET, transfer->range.offset);
	mnl_attr_put_u32(message, ETHTOOL_A_MODULE_EEPROM_LENGTH, transfer->range.length);
	mnl_attr_put_u8(message, ETHTOOL_A_MODULE_EEPROM_PAGE, transfer->range.page);
	mnl_attr_put_u8(message, ETHTOOL_A_MODULE_EEPROM_BANK, transfer->range.bank);
	mnl_attr_put_u8(message, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, transfer->range.address);
	transfer->error = -EIO;

	int r = talk(kernel, on_page, transfer);

	if (r == -EOPNOTSUPP)
		transfer->error = ethtool_ioctl_read_page(kernel, ifindex, transfer);
	else if (r < 0)
		transfer->error = r;
}

enum fec ethtool_fec(const struct link_mode *mode)
{
	switch (mode->fec_bit) {
	case ETHTOOL_LINK_MODE_FEC_NONE_BIT:
		return FEC_NONE;
	case ETHTOOL_LINK_MODE_FEC_BASER_BIT:
		return FEC_BASER;
	case ETHTOOL_LINK_MODE_FEC_LLRS_BIT:
		return FEC_RS272;
	case ETHTOOL_LINK_MODE_FEC_RS_BIT:
		return fec_of_reed_solomon(mode->speed_mbps, mode->lanes);
	default:
		return FEC_UNSTATED;
	}
}

enum down_reason ethtool_reason(const struct down_evidence *evidence)
{
	return evidence->state >= 0 && evidence->state < REASON_COUNT - 1 ? evidence->state + 1
									  : REASON_NONE;
}

bool ethtool_is_remote_fault(const struct down_evidence *evidence)
{
	return evidence->state == ETHTOOL_LINK_EXT_STATE_LINK_TRAINING_FAILURE &&
	       evidence->substate == ETHTOOL_LINK_EXT_SUBSTATE_LT_REMOTE_FAULT;
}

struct error ethtool_reason_words(const struct down_evidence *evidence)
{
	/* The kernel numbers the substates of each state from 1. */
	static const char *const substates[REASON_COUNT][6] = {
		[REASON_AUTONEGOTIATION] = { "no partner detected", "acknowledgement not received",
					     "next page exchange failed",
					     "no partner detected in forced mode", "FEC mismatch",
					     "no common mode" },
		[REASON_LINK_TRAINING] = { "frame lock not acquired", "link inhibit timeout",
					   "the partner's receiver is not ready", "remote fault" },
		[REASON_LOGICAL_MISMATCH] = { "no PCS block lock", "no alignment marker lock",
					      "PCS lanes not aligned", "Fire code FEC not locked",
					      "RS FEC not locked" },
		[REASON_SIGNAL_INTEGRITY] = { "many physical errors", "unsupported rate",
					      "SerDes reference clock lost",
					      "SerDes loss of signal" },
		[REASON_CABLE_ISSUE] = { "unsupported cable", "cable test failed" },
		[REASON_MODULE_ISSUE] = { "CMIS module not ready" },
	};
	enum down_reason reason = ethtool_reason(evidence);
	unsigned substate = MAX(evidence->substate, 0);
	struct error words = { "" };

	if (evidence->state < 0)
		return words;
	if (reason)
		TEXT_APPEND(words.message, "%s", code_name(&down_reason_words, reason));
	else
		TEXT_APPEND(words.message, "state %d", evidence->state);

	if (substate && substate <= ARRAY_SIZE(substates[0]) && substates[reason][substate - 1])
		TEXT_APPEND(words.message, " (%s)", substates[reason][substate - 1]);
	else if (substate)
		TEXT_APPEND(words.message, " (substate %u)", substate);
	return words;
}

bool ethtool_parse_notice(const struct nlmsghdr *message, struct reconfiguration *ret)
{
	static const struct reconfiguration kinds[] = {
		[ETHTOOL_MSG_RINGS_NTF] = { .what = "rings", .always_bounces = true },
		[ETHTOOL_MSG_CHANNELS_NTF] = { .what = "channels", .always_bounces = true },
		[ETHTOOL_MSG_LINKMODES_NTF] = { .what = "link mode", .bounces_later = true },
		[ETHTOOL_MSG_FEC_NTF] = { .what = "FEC mode", .bounces_later = true },
		[ETHTOOL_MSG_FEATURES_NTF] = { .what = "features" },
		[ETHTOOL_MSG_PRIVFLAGS_NTF] = { .what = "private flags" },
		[ETHTOOL_MSG_COALESCE_NTF] = { .what = "coalescing" },
		[ETHTOOL_MSG_PAUSE_NTF] = { .what = "pause settings" },
	};
	uint8_t command = generic_command(message);

	if (command >= ARRAY_SIZE(kinds) || !kinds[command].what)
		return false;
	*ret = kinds[command];
	ret->ifindex = attribute_number(attributes_of_nest(attributes_of_generic(message).of[1])
						.of[ETHTOOL_A_HEADER_DEV_INDEX],
					0);
	return true;
}
