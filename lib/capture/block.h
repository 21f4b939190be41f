/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/capture: one run of a tool on one port, while its keys come in. */
#pragma once

#include "base/map.h"
#include "capture/capture.h"
#include "capture/values.h"

/* What the texts that describe an optic have said of it. */
enum trait {
	TRAIT_OPTIC = 1 << 0,
	TRAIT_CABLE = 1 << 1,
	TRAIT_AOC = 1 << 2,
	TRAIT_PASSIVE = 1 << 3,
	TRAIT_ACTIVE_COPPER = 1 << 4,
	TRAIT_LINEAR = 1 << 5,
	TRAIT_LC = 1 << 6,
	TRAIT_WANTS_FEC = 1 << 7,
	TRAIT_NONE = 1 << 8, /* the cage is empty */
	TRAIT_BASE_T = 1 << 9,
};

struct block {
	struct capture *capture; /* NULL between two blocks; `tools` has those that it may be of */
	unsigned lane;		 /* under a heading such as "Lane 0", that lane plus 1 */
	const struct key *previous;

	/* These are settled when it ends, since keys come in any order. */
	unsigned traits;
	char mode[32]; /* the optic's application, as in "400G-DR4" */
	double limits[METRIC_COUNT][LIMIT_COUNT];
	unsigned has_limit[METRIC_COUNT]; /* a bit for each */
	bool has_whole_dbm, has_finer_dbm;
	lane_set lanes_used;
	unsigned media_lanes; /* that the optic says it has */
	int64_t ib_lane_mbps;
	maybe_number effective_errors, effective_ber, symbol_ber;
	maybe_integer bin_starts[MAX_FEC_BINS];
};

/* A key as it was spelt, and its value. */
struct entry {
	const struct key *key;
	int number; /* of the lane or bin, from 0; negative if the key has none */
	int limit;  /* enum limit, in the key of a threshold or of its flag; else negative */
	const char *value;
};

struct key {
	const char *name; /* its letters in lower case, and # for a number */
	unsigned tools;	  /* that print it */
	/* False if the value is not understood. NULL for a key that is of no use here. */
	bool (*take)(struct block *block, const struct entry *entry);
	int subject; /* which metric, flag or text, for `take` */
	enum unit unit;
	unsigned first; /* what it calls the first lane */
	bool may_repeat;
};

/* A spelling that has been looked up. */
struct spelling {
	struct entry entry; /* without a key if it is not known */
	uint64_t block;	    /* the latest that had it, and under which lanes' headings */
	lane_set seen;
};

/* keys.c. It starts zeroed. */
struct key_index {
	struct map keys, spellings;
	struct key *counters;
	struct spelling spare;
};

struct spelling *key_find(struct key_index *index, const char *text, size_t length);
void key_index_clear(struct key_index *index);

/* optic_keys.c */
enum optic_text {
	OPTIC_VENDOR,
	OPTIC_PART,
	OPTIC_SERIAL,
	OPTIC_REVISION,
	OPTIC_FIRMWARE
};
bool take_monitor(struct block *block, const struct entry *entry);
bool take_flag(struct block *block, const struct entry *entry);
bool take_optic_text(struct block *block, const struct entry *entry);
bool take_form(struct block *block, const struct entry *entry);
/* The subject is a trait that any value but 0 gives, or else the value's words tell them. */
bool take_traits(struct block *block, const struct entry *entry);
bool take_optic_state(struct block *block, const struct entry *entry);
bool take_optic_fault(struct block *block, const struct entry *entry);
bool take_media_lanes(struct block *block, const struct entry *entry);
bool take_lanes_used(struct block *block, const struct entry *entry);
void block_finish_optic(struct block *block);

/* link_keys.c */
enum nic_text {
	NIC_DRIVER,
	NIC_FIRMWARE,
	NIC_BOARD,
	NIC_IDENTITY,
	NIC_NAME
};
enum firmware_key {
	KEY_STATUS,
	KEY_ADVICE,
	KEY_BLAME,
	KEY_LOCAL,
	KEY_REMOTE,
	KEY_COMBINED
};
enum pcie_key {
	PCIE_NOW,
	PCIE_MOST,
	PCIE_SLOT
};
bool take_nic_text(struct block *block, const struct entry *entry);
bool take_state(struct block *block, const struct entry *entry);
bool take_physical_state(struct block *block, const struct entry *entry);
bool take_carrier(struct block *block, const struct entry *entry);
bool take_netdev_flags(struct block *block, const struct entry *entry);
bool take_layer(struct block *block, const struct entry *entry);
bool take_ethernet(struct block *block, const struct entry *entry);
/* The subject is the Mb/s in a number that has no unit. */
bool take_speed(struct block *block, const struct entry *entry);
bool take_width(struct block *block, const struct entry *entry);
bool take_fec(struct block *block, const struct entry *entry);
bool take_loopback(struct block *block, const struct entry *entry);
bool take_firmware(struct block *block, const struct entry *entry);
bool take_pcie_width(struct block *block, const struct entry *entry);
bool take_pcie_speed(struct block *block, const struct entry *entry);
bool take_time(struct block *block, const struct entry *entry);
void block_finish_link(struct block *block);

/* counter_keys.c */
enum total_key {
	TOTAL_MINUTES,
	TOTAL_EFFECTIVE,
	TOTAL_EFFECTIVE_BER,
	TOTAL_SYMBOL_BER
};
bool take_counter(struct block *block, const struct entry *entry);
/* Of one that has a part for each priority. */
bool take_counter_part(struct block *block, const struct entry *entry);
bool take_total(struct block *block, const struct entry *entry);
bool take_fec_lane(struct block *block, const struct entry *entry);
bool take_bin(struct block *block, const struct entry *entry);
bool take_bin_start(struct block *block, const struct entry *entry);
void block_finish_counters(struct block *block);
