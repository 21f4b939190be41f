// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/fact.h"

#include "base/hash.h"
#include "base/text.h"
#include "model/infiniband.h"

#define DIGITS "0123456789"
#define FLAG_IF(condition, flag) ((condition) ? (flag) : 0)

/* A child's id is its parent's, which ends like "/p0", then "s" and a number. */
int link_id_of(const char *port_id, char link_id[PORT_ID_SIZE])
{
	char *port, *child, *end;

	memccpy(link_id, port_id, '\0', PORT_ID_SIZE);
	port = strrchr(link_id, '/');
	if (!port || port[1] != 'p' || !strspn(port + 2, DIGITS))
		return 0;
	child = port + 2 + strspn(port + 2, DIGITS);
	if (*child != 's' || !strspn(child + 1, DIGITS))
		return 0;

	long number = strtol(child + 1, &end, 10);

	if (*end || number >= MAX_MEMBERS - 1)
		return 0;
	*child = '\0';
	return (int)number + 1;
}

static void read_port(const struct port_record *port, struct fact *fact)
{
	const struct transceiver *module = port->module ?: &(struct transceiver){};
	int64_t lanes = module->media_lane_count ?: fact->member ? 0 : port->lane_count;

	fact->kind = FACT_PORT;
	fact->flags = FLAG_IF(port->change == CHANGE_FOUND, IS_FOUND) |
		      FLAG_IF(port->link == LINK_UP, IS_UP) |
		      FLAG_IF(port->link == LINK_DOWN, IS_DOWN) |
		      FLAG_IF(port->link == LINK_ABSENT, IS_ABSENT) |
		      FLAG_IF(port->link == LINK_ABSENT && port->elsewhere, IS_ELSEWHERE) |
		      FLAG_IF(port->admin == ADMIN_UP, IS_ADMIN_UP) |
		      FLAG_IF(port->admin == ADMIN_DOWN, IS_ADMIN_DOWN) |
		      FLAG_IF(ib_stuck_counters(port) & IB_VITAL_COUNTERS, IS_STUCK) |
		      FLAG_IF(port->ib_state == IB_UNREADABLE, IS_UNREADABLE) |
		      FLAG_IF(port->ib_state == IB_NO_MANAGER, IS_WAITING);
	fact->count = CLAMP(lanes, 0, MAX_LANES);
	fact->texts[FACT_VENDOR] = module->vendor;
	fact->texts[FACT_PART] = module->part;
	fact->texts[FACT_SERIAL] = module->serial;
	fact->texts[FACT_FIRMWARE] = module->firmware;
}

/* Downs and counters are still known when only readings, exact times or details were lost. */
static void read_gap(const struct gap_record *gap, struct fact *fact)
{
	fact->kind = FACT_GAP;
	fact->flags = FLAG_IF(gap->lost == LOST_SAMPLES || gap->lost == LOST_EXACT_TIMES ||
				      gap->lost == LOST_DETAILS || gap->lost == LOST_POLICY_STATE,
			      IS_HARMLESS) |
		      FLAG_IF(gap->why_code == GAP_CLOCK_SET, IS_CLOCK_SET) |
		      FLAG_IF(gap->lost == LOST_EVENTS, IS_OF_EVENTS);
	fact->texts[FACT_DETAIL] = gap->why;
}

static void read_command(const struct command_record *command, struct fact *fact)
{
	if (command->command != COMMAND_MAINTENANCE)
		return;
	fact->kind = FACT_MAINTENANCE;
	fact->flags = FLAG_IF(command->end, IS_END);
	fact->count = VALUE_OR(command->until, fact->time) - fact->other_time;
	fact->texts[FACT_DETAIL] = command->reason;
}

static void read_health(const struct health_record *health, struct fact *fact)
{
	fact->kind = FACT_HEALTH;
	fact->flags = FLAG_IF(health->state == HEALTH_WARNING, IS_WARNING) |
		      FLAG_IF(health->state == HEALTH_CRITICAL, IS_CRITICAL) |
		      FLAG_IF(health->unused, IS_UNUSED) | FLAG_IF(health->missing, IS_MISSING);
	fact->count = CLAMP(VALUE_OR(health->full_mbps, 0), 0, UINT32_MAX);
	if (health->state >= HEALTH_WARNING)
		fact->texts[FACT_DETAIL] = json_string_value(json_array_get(health->reasons, 0));
}

static void read_action(const struct action_record *action, struct fact *fact)
{
	if (!action->id || (action->action != ACTION_DEGRADE && action->undo != ACTION_DEGRADE))
		return;
	fact->kind = FACT_RESHAPE;
	fact->flags = FLAG_IF(action->result != RESULT_REQUESTED, IS_END) |
		      FLAG_IF(action->result == RESULT_REFUSED || action->result == RESULT_DRY_RUN,
			      IS_UNTRIED);
	fact->count = (uint32_t)hash_bytes(0, action->id, strlen(action->id));
}

static void read_contents(const struct record *record, struct fact *fact)
{
	switch (record->type) {
	case RECORD_PORT:
		read_port(&record->port, fact);
		break;
	case RECORD_LINK_DOWN:
		fact->kind = FACT_DOWN;
		fact->flags = FLAG_IF(record->link.planned, IS_PLANNED) |
			      FLAG_IF(record->link.provisional, IS_PROVISIONAL) |
			      FLAG_IF(record->link.thinned, IS_THINNED);
		fact->count = record_count(record);
		break;
	case RECORD_LINK_UP:
		fact->kind = FACT_UP;
		fact->count = (int64_t)(CLAMP(VALUE_OR(record->link.total_down_ms, 0), 0, 1e9) *
					MILLISECOND);
		break;
	case RECORD_SNAPSHOT:
		fact->kind = record->snapshot.from_firmware ? FACT_NONE : FACT_SNAPSHOT;
		break;
	case RECORD_RECONFIGURE:
		fact->kind = FACT_RECONFIGURE;
		fact->count = record_count(record);
		break;
	case RECORD_HOST_CAUSE:
		fact->kind = FACT_HOST_CAUSE;
		fact->count = record_count(record);
		break;
	case RECORD_GAP:
		read_gap(&record->gap, fact);
		break;
	case RECORD_COMMAND:
		read_command(&record->command, fact);
		break;
	case RECORD_HEALTH:
		read_health(&record->health, fact);
		break;
	case RECORD_ACTION:
		read_action(&record->action, fact);
		break;
	case RECORD_JOBS:
		fact->kind = FACT_JOBS;
		break;
	case RECORD_INCIDENT:
		fact->kind = FACT_INCIDENT;
		break;
	case RECORD_VERIFICATION:
		fact->kind = record->verification.result == VERIFY_PASS ? FACT_VERIFIED : FACT_NONE;
		fact->flags = FLAG_IF(record->verification.ended_maintenance, IS_END);
		break;
	default:
		break;
	}
}

struct fact fact_of(const struct record *record)
{
	const struct neighbour *neighbour = record->neighbour ?: &(struct neighbour){};
	char link_id[PORT_ID_SIZE];
	struct fact fact = {
		.seq = record->seq ?: record->at.wall,
		.time = record->at.wall,
		.other_time = record_since(record),
		.member = link_id_of(origin_key(&record->origin), link_id),
		.texts = { [FACT_NAME] = record->origin.port,
			   [FACT_SWITCH] = neighbour->system,
			   [FACT_SWITCH_PORT] = neighbour->port },
	};

	if (!record->origin.port[0])
		return fact;
	read_contents(record, &fact);
	/* LLDP is slower than a port's first records, and a quiet link has few others. */
	if (fact.kind == FACT_NONE && neighbour->system)
		fact.kind = FACT_NEIGHBOUR;
	return fact;
}

void fact_intern(struct fact *fact, const struct fact *last, struct map *texts)
{
	for (int i = 0; i < FACT_TEXT_COUNT; i++)
		if (last && text_equal(last->texts[i], fact->texts[i]))
			fact->texts[i] = last->texts[i];
		else if (fact->texts[i])
			fact->texts[i] = map_obtain(texts, fact->texts[i])->key;
}
