/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What another tool printed of one port at one moment. */
#pragma once

#include "model/record.h"

/* Of two that tell the same of a port, the earlier one is believed. */
enum tool {
	TOOL_MLXLINK,
	TOOL_AMBER,
	TOOL_DUMP,
	TOOL_OPTIC, /* "ethtool -m" */
	TOOL_FEC,   /* "ethtool --show-fec" */
	TOOL_STATS, /* "ethtool -S" */
	TOOL_LINK,  /* "ethtool" and "ethtool -i" */
	TOOL_PERFQUERY,
	TOOL_SYSFS,
	TOOL_IBSTAT,
	TOOL_SONIC,
	TOOL_ARISTA,
	TOOL_JUNOS,
	TOOL_NXOS,
	TOOL_LOG,
	TOOL_COUNT,
};

#define TOOL(name) (1U << TOOL_##name)

/* What a port is called. Any may be empty. */
struct port_names {
	char netdev[PORT_NAME_SIZE]; /* or a switch's interface, or an MST device */
	char rdma[PORT_NAME_SIZE];   /* "mlx5_3"; from the second port on, "mlx5_3/2" */
	char address[PORT_NAME_SIZE];
};

static inline bool names_are_empty(const struct port_names *names)
{
	return !names->netdev[0] && !names->rdma[0] && !names->address[0];
}

/* Gives `names` those that it lacks. */
void names_fill(struct port_names *names, const struct port_names *other);

/* What the firmware of an NVIDIA NIC says, in its own codes and words. */
struct firmware_view {
	maybe_integer status; /* the opcode, which is of the present */
	char status_text[128];
	/* Of the last down. Only an amBER file has these. */
	char blame[32], local_reason[64], remote_reason[64];
	maybe_integer combined_reason;
};

struct capture {
	unsigned tools; /* a bit for each enum tool that it came from */
	struct port_names names;
	char identity[48]; /* of the NIC's port, such as its GUID */
	maybe_time taken_at;
	maybe_number counted_s; /* since its counters were cleared */
	maybe_number lost_ber;	/* the mean over that time, of the errors that cost frames */

	enum link_state link;
	enum admin_state admin;
	MAYBE(enum link_layer) layer;
	unsigned ib_logical, ib_physical; /* 0 if unknown */
	enum fec fec;
	int64_t speed_mbps, lane_count;
	char driver[32], nic_firmware[32], board[32];
	struct pcie_link pcie;
	struct firmware_view firmware;

	json_t *module; /* as records have it; NULL if nothing is told of the optic */
	bool cage_is_empty, optic_wants_fec;
	int64_t subport;
	struct reading reading;
	unsigned stuck_counters; /* a bit for each enum ib_counter */

	json_t *warnings; /* may be NULL */
	bool is_damaged;  /* some reading of it could not be understood */
};

/* Such as "mlxlink" or "ethtool". */
const char *tool_name(enum tool tool);
static inline enum tool capture_tool(const struct capture *capture)
{
	return __builtin_ctz(capture->tools);
}

struct capture *capture_new(unsigned tools);
void capture_free(struct capture *capture);
DEFINE_CLEANUP(struct capture *, capture_free)

void capture_warn(struct capture *capture, const char *format, ...) PRINTF_LIKE(2, 3);
bool capture_has_counters(const struct capture *capture);
/* Whether both have some reading of the same thing, and so are of different moments or ports. */
bool capture_overlaps(const struct capture *a, const struct capture *b);
/* Gives `capture` whatever it lacks and `other` has. */
void capture_fill(struct capture *capture, const struct capture *other);
/* As optic_decode() gives it: "module", "metrics", "flags" and "warnings". */
json_t *capture_to_json(const struct capture *capture);
