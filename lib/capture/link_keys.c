// SPDX-License-Identifier: GPL-2.0-or-later
/* A link's state and mode, its NIC, and what the NIC's firmware says of it. */
#include <ctype.h>
#include <time.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "capture/block.h"
#include "capture/heading.h"
#include "model/infiniband.h"

#define MOST_MBPS 1e8

static void set_layer(struct capture *capture, enum link_layer layer)
{
	capture->layer.value = layer;
	capture->layer.known = true;
}

bool take_nic_text(struct block *block, const struct entry *entry)
{
	struct capture *capture = block->capture;
	const char *board = strchr(entry->value, '(');

	if (value_is_absent(entry->value))
		return true;
	switch (entry->key->subject) {
	case NIC_DRIVER:
		TEXT_COPY(capture->driver, entry->value);
		break;
	case NIC_FIRMWARE:
		(void)text_escape(capture->nic_firmware, sizeof(capture->nic_firmware),
				  entry->value, strcspn(entry->value, " "));
		if (board)
			(void)text_escape(capture->board, sizeof(capture->board), board + 1,
					  strcspn(board + 1, ")"));
		break;
	case NIC_BOARD:
		TEXT_COPY(capture->board, entry->value);
		break;
	case NIC_IDENTITY:
		text_append(capture->identity, sizeof(capture->identity), "%.23s ", entry->value);
		break;
	default:
		names_take(&capture->names, entry->value, strlen(entry->value));
	}
	return true;
}

/* Of ibstat and sysfs, or of mlxlink, whose "Active" means the same. */
bool take_state(struct block *block, const struct entry *entry)
{
	static const char *const down[] = { "Polling",	     "Sleep",	    "Rx disable",
					    "Signal detect", "Training",    "Receiver",
					    "Sync",	     "Negotiation", "SubFSM" };
	struct capture *capture = block->capture;

	capture->ib_logical = ib_logical_by_name(entry->value);
	if (strcasestr(entry->value, "LinkUp"))
		capture->ib_logical = ib_logical_by_name("init");
	for (size_t i = 0; i < ARRAY_SIZE(down); i++)
		if (starts_with(entry->value, down[i]))
			capture->ib_logical = ib_logical_by_name("down");
	if (starts_with(entry->value, "Disable") || starts_with(entry->value, "Close")) {
		capture->ib_logical = ib_logical_by_name("down");
		capture->ib_physical = ib_physical_by_name("disabled");
		capture->admin = ADMIN_DOWN;
	}
	return capture->ib_logical;
}

/* mlxlink has the states of its own machines here, which say less than its "State". */
bool take_physical_state(struct block *block, const struct entry *entry)
{
	block->capture->ib_physical =
		block->capture->ib_physical ?: ib_physical_by_name(entry->value);
	return true;
}

bool take_carrier(struct block *block, const struct entry *entry)
{
	const char *value = entry->value;

	if (starts_with(value, "yes") || starts_with(value, "true") || starts_with(value, "up"))
		block->capture->link = LINK_UP;
	else if (starts_with(value, "no") || starts_with(value, "false") || strstr(value, "down"))
		block->capture->link = LINK_DOWN;
	/* As in "no (Link training failure, KR frame lock not acquired)". */
	if (block->capture->link == LINK_DOWN && (value = strchr(value, '('))) {
		capture_warn(block->capture, "the driver gives the reason %s", value);
		block->traits |= strcasestr(value, "No cable") ? TRAIT_NONE : 0;
	}
	return block->capture->link || value_is_absent(entry->value);
}

bool take_netdev_flags(struct block *block, const struct entry *entry)
{
	char *end;

	block->capture->admin = strtoul(entry->value, &end, 16) & 1 ? ADMIN_UP : ADMIN_DOWN;
	return starts_with(entry->value, "0x") && !*end;
}

bool take_layer(struct block *block, const struct entry *entry)
{
	if (starts_with(entry->value, "eth"))
		set_layer(block->capture, LAYER_ETHERNET);
	else if (starts_with(entry->value, "infiniband") || starts_with(entry->value, "ib"))
		set_layer(block->capture, LAYER_INFINIBAND);
	return true;
}

bool take_ethernet(struct block *block, const struct entry *entry)
{
	if (!value_is_absent(entry->value))
		set_layer(block->capture, LAYER_ETHERNET);
	return true;
}

static bool take_ib_generation(struct block *block, const char *name)
{
	static const struct {
		const char *name;
		int64_t lane_mbps;
	} generations[] = { { "SDR", 2500 },	{ "DDR", 5000 },   { "QDR", 10000 },
			    { "FDR10", 10000 }, { "FDR", 14000 },  { "EDR", 25000 },
			    { "HDR", 50000 },	{ "NDR", 100000 }, { "XDR", 200000 } };

	set_layer(block->capture, LAYER_INFINIBAND);
	for (size_t i = 0; i < ARRAY_SIZE(generations) && !block->ib_lane_mbps; i++)
		if (starts_with(name, generations[i].name))
			block->ib_lane_mbps = generations[i].lane_mbps;
	return block->ib_lane_mbps;
}

/* "400G", "100GbE", "IB-NDR", "25000Mb/s", "400 Gb/sec (4X NDR)", or just a number. */
bool take_speed(struct block *block, const struct entry *entry)
{
	struct capture *capture = block->capture;
	char *unit;
	double mbps = strtod(entry->value, &unit);

	if (starts_with(entry->value, "IB-"))
		return take_ib_generation(block, entry->value + strlen("IB-"));
	if (value_is_absent(entry->value) || starts_with(entry->value, "Unknown") || mbps == -1 ||
	    mbps == UINT32_MAX)
		return true;
	if (*unit == 'G')
		set_layer(capture, LAYER_ETHERNET);
	mbps *= *unit == 'G' ? 1000 : *unit == 'M' ? 1 : entry->key->subject;
	if (unit == entry->value || !(mbps >= 0 && mbps < MOST_MBPS))
		return false;
	capture->speed_mbps = llround(mbps);
	capture->lane_count = capture->lane_count ?: ib_rate_parse(entry->value).lanes;
	return true;
}

bool take_width(struct block *block, const struct entry *entry)
{
	long lanes = strtol(entry->value, NULL, 10);

	if (lanes > 0 && lanes <= MAX_LANES)
		block->capture->lane_count = lanes;
	return block->capture->lane_count || value_is_absent(entry->value) ||
	       entry->value[0] == '0';
}

bool take_fec(struct block *block, const struct entry *entry)
{
	/* The first that the text has. */
	static const struct {
		const char *words;
		enum fec fec;
	} names[] = {
		{ "544", FEC_RS544 },	   { "528", FEC_RS528 },   { "272", FEC_RS272 },
		{ "LLRS", FEC_RS272 },	   { "271", FEC_OTHER },   { "No FEC", FEC_NONE },
		{ "No_FEC", FEC_NONE },	   { "Off", FEC_NONE },	   { "None", FEC_NONE },
		{ "Firecode", FEC_BASER }, { "BaseR", FEC_BASER }, { "RS", FEC_RS },
		{ "FEC", FEC_OTHER },
	};
	struct capture *capture = block->capture;

	for (size_t i = 0; i < ARRAY_SIZE(names) && !capture->fec; i++)
		if (strcasestr(entry->value, names[i].words))
			capture->fec = names[i].fec;
	/* Only InfiniBand retransmits below the link layer. */
	if (strstr(entry->value, "PLR") && !capture->layer.known)
		set_layer(capture, LAYER_INFINIBAND);
	return capture->fec || value_is_absent(entry->value) || starts_with(entry->value, "Auto") ||
	       starts_with(entry->value, "Not");
}

bool take_loopback(struct block *block, const struct entry *entry)
{
	if (!strcasestr(entry->value, "loopback") || starts_with(entry->value, "No"))
		return true;
	capture_warn(block->capture, "the port is in %s, so this says nothing of its cable",
		     entry->value);
	block->capture->is_damaged = true;
	return true;
}

bool take_firmware(struct block *block, const struct entry *entry)
{
	struct firmware_view *view = &block->capture->firmware;
	enum firmware_key key = entry->key->subject;
	double code;

	if (value_is_absent(entry->value) || !entry->value[0])
		return true;
	if (key == KEY_ADVICE)
		TEXT_COPY(view->status_text, entry->value);
	else if (key == KEY_BLAME)
		TEXT_COPY(view->blame, entry->value);
	else if (key == KEY_LOCAL)
		TEXT_COPY(view->local_reason, entry->value);
	else if (key == KEY_REMOTE)
		TEXT_COPY(view->remote_reason, entry->value);
	else if (count_parse(entry->value, &code) && code <= UINT16_MAX)
		*(key == KEY_STATUS ? &view->status : &view->combined_reason) =
			(maybe_integer)KNOWN((int64_t)code);
	else
		return false;
	return true;
}

/* "16" in sysfs; mlxlink has "8X (16X)", with the most in brackets. */
bool take_pcie_width(struct block *block, const struct entry *entry)
{
	struct pcie_link *pcie = &block->capture->pcie;
	int64_t *widths[] = { &pcie->width, &pcie->max_width, &pcie->slot_width };
	const char *most = strchr(entry->value, '(');
	long width = strtol(entry->value, NULL, 10),
	     most_width = most ? strtol(most + 1, NULL, 10) : 0;

	if (width > 0 && width <= 32)
		*widths[entry->key->subject] = width;
	if (most_width > 0 && most_width <= 32)
		pcie->max_width = most_width;
	return true;
}

bool take_pcie_speed(struct block *block, const struct entry *entry)
{
	struct pcie_link *pcie = &block->capture->pcie;
	maybe_number *speeds[] = { &pcie->speed_gts, &pcie->max_speed_gts, &pcie->slot_speed_gts };
	const char *most = strchr(entry->value, '(');
	double speed = strtod(entry->value, NULL), most_speed = most ? strtod(most + 1, NULL) : 0;

	if (speed > 0 && speed < 1000)
		*speeds[entry->key->subject] = (maybe_number)KNOWN(speed);
	if (most_speed > 0 && most_speed < 1000)
		pcie->max_speed_gts = (maybe_number)KNOWN(most_speed);
	return true;
}

/* An amBER file has the host's local time, with the month first. */
bool take_time(struct block *block, const struct entry *entry)
{
	struct tm tm = { .tm_isdst = -1 };
	const char *rest = strptime(entry->value, "%m/%d/%y-%H:%M:%S", &tm);
	int64_t time = rest ? mktime(&tm) * SECOND : -1;

	if (time >= 0 && time < TIMESTAMP_MAX)
		block->capture->taken_at = (maybe_time)KNOWN(time);
	return true;
}

void block_finish_link(struct block *block)
{
	struct capture *capture = block->capture;
	enum ib_condition condition = ib_condition_of(capture->ib_logical, capture->ib_physical);

	/* mlxlink's physical state can lag behind. */
	if (capture->tools & TOOL(MLXLINK) && capture->ib_logical && capture->admin != ADMIN_DOWN)
		condition = ib_condition_of(capture->ib_logical, capture->ib_physical = 0);
	if (condition)
		capture->link = condition == IB_ACTIVE ? LINK_UP : LINK_DOWN;
	if (block->ib_lane_mbps && capture->lane_count)
		capture->speed_mbps = block->ib_lane_mbps * capture->lane_count;
	/* A port that is down claims some speed and code all the same. */
	if (capture->link == LINK_DOWN && !ib_has_wire(condition)) {
		capture->speed_mbps = capture->lane_count = 0;
		capture->fec = FEC_UNSTATED;
	}
	if (!capture->layer.known &&
	    (capture->tools == TOOL(PERFQUERY) || block->symbol_ber.known ||
	     (capture->tools & TOOL(MLXLINK) && capture->reading.length[METRIC_SYMBOL_ERRORS])))
		set_layer(capture, LAYER_INFINIBAND);
}
