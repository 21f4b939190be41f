// SPDX-License-Identifier: GPL-2.0-or-later
/* The codes and names are those of the register PDDR, as mstflint lists them. NVIDIA does not say
 * what each points to, so that is reasoned from its name. */
#include "capture/firmware.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/text.h"

#define STATUS_REMOTE_FAULT 14

/* clang-format off */
static const struct status {
	int first, last;
	enum firmware_status kind;
	enum down_reason reason;
	const char *text; /* a pattern for the firmware's words, in case the number is missing */
} statuses[] = {
#define FAULT(first, last, reason, ...) { first, last, FIRMWARE_COMPLAINS, REASON_##reason, __VA_ARGS__ }
	{ 0, 0, FIRMWARE_CONTENT, REASON_NONE, "no issue*" },
	{ 128, 128, FIRMWARE_SILENT, REASON_NONE, "*in process*" },
	{ 1023, 1023, FIRMWARE_SILENT, REASON_NONE, "*not available*" },
	{ 1, 1, FIRMWARE_CLOSED, REASON_NONE, "*closed by command*" },
	{ 1033, 1034, FIRMWARE_CLOSED, REASON_NONE, NULL },
	{ 1054, 1054, FIRMWARE_CLOSED, REASON_NONE, NULL },
	{ 1024, 1024, FIRMWARE_UNPLUGGED, REASON_NO_CABLE, "*unplugged*" },
	FAULT(2, 4, AUTONEGOTIATION, "*negotiation*"), FAULT(38, 39, AUTONEGOTIATION, NULL),
	FAULT(60, 60, AUTONEGOTIATION, NULL), FAULT(69, 69, AUTONEGOTIATION, NULL),
	FAULT(5, 8, LINK_TRAINING, "*training*"), FAULT(62, 66, LINK_TRAINING, NULL),
	FAULT(9, 13, LOGICAL_MISMATCH, "*logical mismatch*"),
	FAULT(STATUS_REMOTE_FAULT, STATUS_REMOTE_FAULT, NONE, "*remote fault*"),
	FAULT(15, 15, SIGNAL_INTEGRITY, "*signal integrity*"), FAULT(17, 17, SIGNAL_INTEGRITY, NULL),
	FAULT(42, 42, SIGNAL_INTEGRITY, NULL), FAULT(48, 49, SIGNAL_INTEGRITY, NULL),
	FAULT(52, 52, SIGNAL_INTEGRITY, NULL), FAULT(70, 70, SIGNAL_INTEGRITY, NULL),
	FAULT(23, 23, CALIBRATION, NULL),
	FAULT(16, 16, CABLE_ISSUE, NULL), FAULT(24, 32, CABLE_ISSUE, NULL),
	FAULT(1025, 1025, CABLE_ISSUE, NULL), FAULT(1028, 1029, CABLE_ISSUE, NULL),
	FAULT(1036, 1036, CABLE_ISSUE, NULL), FAULT(1043, 1046, CABLE_ISSUE, NULL),
	FAULT(1026, 1027, MODULE_MEMORY, NULL),
	FAULT(1030, 1030, OVERHEATED, NULL),
	FAULT(1031, 1031, MODULE_ISSUE, NULL), FAULT(1042, 1042, MODULE_ISSUE, NULL),
	FAULT(1047, 1048, MODULE_ISSUE, NULL), FAULT(1050, 1053, MODULE_ISSUE, NULL),
	FAULT(1032, 1032, POWER_BUDGET, NULL), FAULT(1035, 1035, POWER_BUDGET, NULL),
	FAULT(1040, 1040, POWER_BUDGET, NULL),
#undef FAULT
};

/* What an end's reason for a down points to, if that end is ours and if it is the far one. The first
 * that matches counts. */
static const struct reason {
	const char *pattern;
	enum last_down if_ours, if_theirs;
	bool is_certain; /* it overrules the blame, which says only whose receiver gave up */
} reasons[] = {
	{ "*_with_hi_ber", DOWN_INBOUND, DOWN_OUTBOUND, true },
	{ "Peer_side_down_*", DOWN_FAR_CLOSED, DOWN_CLOSED, true },
	{ "@(Down_by_*|Down_due_to_*force*|Reset_no_power_cycle)", DOWN_CLOSED, DOWN_FAR_CLOSED, true },
	{ "Cable_was_unplugged", DOWN_UNPLUGGED, DOWN_FAR_CLOSED, true },
	{ "*Thermal_shutdown", DOWN_OVERHEATED, DOWN_FAR_CLOSED, true },
	{ "Power_budget", DOWN_POWER_BUDGET, DOWN_FAR_CLOSED, true },
	{ "@(Hi_?ER*|Fast_recovery_*_ber|false_SKIP*|Minor_Error*|*_integrity_*)", DOWN_INBOUND, DOWN_OUTBOUND, false },
	{ "@(Block_Lock|Alignment|FEC_sync)_loss", DOWN_INBOUND, DOWN_OUTBOUND, false },
	{ "Received_Remote_Fault", DOWN_OUTBOUND, DOWN_INBOUND, false },
	{ "*", DOWN_UNSTATED, DOWN_UNSTATED, false },
};
/* clang-format on */

static bool matches(const char *pattern, const char *text)
{
	return pattern && !fnmatch(pattern, text, FNM_CASEFOLD | FNM_EXTMATCH);
}

static bool is_stated(const char *text)
{
	return !matches("@(|N/A|0|Unknown|Unknown_reason|No_link_down_indication)", text);
}

static struct status status_of(const struct firmware_view *view)
{
	for (const struct status *row = statuses; row < statuses + ARRAY_SIZE(statuses); row++)
		if (view->status.known
			    ? view->status.value >= row->first && view->status.value <= row->last
			    : matches(row->text, view->status_text))
			return *row;
	return (struct status){ .kind = view->status.known || is_stated(view->status_text)
						? FIRMWARE_COMPLAINS
						: FIRMWARE_SILENT };
}

enum firmware_status firmware_status_of(const struct firmware_view *view)
{
	return status_of(view).kind;
}

static const struct reason *reason_of(const char *name)
{
	const struct reason *row = reasons;

	while (!matches(row->pattern, name) && row < reasons + ARRAY_SIZE(reasons) - 1)
		row++;
	return row;
}

static enum last_down blame_of(const struct firmware_view *view)
{
	return matches("Local*", view->blame)	 ? DOWN_INBOUND
	       : matches("Remote*", view->blame) ? DOWN_OUTBOUND
						 : DOWN_UNSTATED;
}

static enum last_down last_down_of(const struct firmware_view *view)
{
	const struct reason *ours = reason_of(view->local_reason),
			    *theirs = reason_of(view->remote_reason);

	if (ours->is_certain || theirs->is_certain)
		return ours->is_certain ? ours->if_ours : theirs->if_theirs;
	if (blame_of(view))
		return blame_of(view);
	/* Once one receiver has given up, the other loses its signal too. */
	if (ours->if_ours && theirs->if_theirs && ours->if_ours != theirs->if_theirs)
		return DOWN_UNSTATED;
	return ours->if_ours ?: theirs->if_theirs;
}

static void describe_last_down(const struct firmware_view *view, struct firmware_words *words)
{
	if (blame_of(view))
		TEXT_APPEND(words->last_down, "%s receiver gave up first",
			    blame_of(view) == DOWN_INBOUND ? "our" : "the far");
	if (is_stated(view->local_reason))
		TEXT_APPEND(words->last_down, "%s%s here", words->last_down[0] ? "; " : "",
			    view->local_reason);
	if (is_stated(view->remote_reason))
		TEXT_APPEND(words->last_down, "%s%s at the far end",
			    words->last_down[0] ? "; " : "", view->remote_reason);
}

bool firmware_to_snapshot(const struct firmware_view *view, struct snapshot_record *ret,
			  struct firmware_words *storage)
{
	struct status status = status_of(view);

	*storage = (struct firmware_words){};
	if (status.kind > FIRMWARE_CONTENT)
		TEXT_COPY(storage->reason, is_stated(view->status_text) ? view->status_text : "");
	if (status.kind > FIRMWARE_CONTENT && view->status.known)
		TEXT_APPEND(storage->reason,
			    storage->reason[0] ? " (status %" PRId64 ")" : "status %" PRId64,
			    view->status.value);
	describe_last_down(view, storage);
	*ret = (struct snapshot_record){
		.from_firmware = true,
		.firmware_status = view->status,
		.reason = storage->reason[0] ? storage->reason : NULL,
		.reason_code = status.reason,
		.remote_fault = status.first == STATUS_REMOTE_FAULT,
		.last_down = storage->last_down[0] ? storage->last_down : NULL,
		.last_down_code = last_down_of(view),
	};
	return ret->reason || ret->last_down;
}
