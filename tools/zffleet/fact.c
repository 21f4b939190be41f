// SPDX-License-Identifier: GPL-2.0-or-later
#include "fact.h"

#include <ctype.h>

#include "base/hash.h"
#include "base/text.h"
#include "varlink/varlink.h"

int link_id_of(const struct origin *origin, char id[PORT_ID_SIZE])
{
	char *port, *child, *end;

	memccpy(id, origin_key(origin), '\0', PORT_ID_SIZE);
	port = strrchr(id, '/');
	if (!port || port[1] != 'p' || !isdigit((unsigned char)port[2]))
		return 0;
	child = port + 2 + strspn(port + 2, "0123456789");
	if (*child != 's' || !isdigit((unsigned char)child[1]))
		return 0;

	long number = strtol(child + 1, &end, 10);

	if (*end || number >= MAX_MEMBERS - 1)
		return 0;
	*child = '\0';
	return (int)number + 1;
}

static const char *known_text(const json_t *object, const char *key)
{
	const char *text = json_get_text(object, key);

	return text && *text ? text : NULL;
}

static int flag_if(const json_t *body, const char *key, const char *value, int flag)
{
	return (value ? text_equal(json_get_text(body, key), value) : json_get_flag(body, key))
		       ? flag
		       : 0;
}

static void read_port(const json_t *body, struct fact *fact)
{
	const json_t *module = json_object_get(body, "module");
	int64_t lanes =
		json_get_integer(module, "media_lane_count",
				 fact->member ? 0 : json_get_integer(body, "lane_count", 0));

	fact->kind = FACT_PORT;
	fact->flags = flag_if(body, "change", "found", IS_FOUND) |
		      flag_if(body, "link", "up", IS_UP) | flag_if(body, "link", "down", IS_DOWN) |
		      flag_if(body, "link", "absent", IS_ABSENT);
	fact->count = CLAMP(lanes, 0, MAX_LANES);
	fact->texts[FACT_VENDOR] = known_text(module, "vendor");
	fact->texts[FACT_PART] = known_text(module, "part");
	fact->texts[FACT_SERIAL] = known_text(module, "serial");
	fact->texts[FACT_FIRMWARE] = known_text(module, "firmware");
}

static void read_gap(const json_t *body, struct fact *fact)
{
	fact->kind = FACT_GAP;
	fact->flags = flag_if(body, "lost", "samples", IS_HARMLESS) |
		      flag_if(body, "lost", "minutes", IS_HARMLESS) |
		      flag_if(body, "lost", "exact link times", IS_HARMLESS);
	fact->texts[FACT_DETAIL] = known_text(body, "why");
}

static void read_command(const json_t *body, struct fact *fact)
{
	int64_t until = json_get_time(body, "until", fact->time);

	if (!text_equal(json_get_text(body, "command"), "maintenance") ||
	    until > fact->time + MAINTENANCE_AHEAD)
		return;
	fact->kind = FACT_MAINTENANCE;
	fact->flags = flag_if(body, "end", NULL, IS_END);
	fact->count = until - fact->other_time;
}

static void read_health(const json_t *body, struct fact *fact)
{
	fact->kind = FACT_HEALTH;
	fact->flags = flag_if(body, "state", "warning", IS_WARNING) |
		      flag_if(body, "state", "critical", IS_CRITICAL) |
		      flag_if(body, "unused", NULL, IS_UNUSED);
	if (fact->flags & (IS_WARNING | IS_CRITICAL))
		fact->texts[FACT_DETAIL] =
			json_string_value(json_array_get(json_object_get(body, "reasons"), 0));
}

static void read_body(const struct record *record, struct fact *fact)
{
	const json_t *body = record->body;

	switch (record->type) {
	case RECORD_PORT:
		read_port(body, fact);
		break;
	case RECORD_LINK_DOWN:
	case RECORD_RECONFIGURE:
		fact->kind = record->type == RECORD_LINK_DOWN ? FACT_DOWN : FACT_RECONFIGURE;
		fact->flags = flag_if(body, "planned", NULL, IS_PLANNED) |
			      flag_if(body, "provisional", NULL, IS_PROVISIONAL);
		fact->count = record_count(record);
		break;
	case RECORD_LINK_UP:
		fact->kind = FACT_UP;
		break;
	case RECORD_GAP:
		read_gap(body, fact);
		break;
	case RECORD_COMMAND:
		read_command(body, fact);
		break;
	case RECORD_HEALTH:
		read_health(body, fact);
		break;
	case RECORD_INCIDENT:
		fact->kind = FACT_INCIDENT;
		break;
	case RECORD_VERIFICATION:
		fact->kind = flag_if(body, "result", "pass", FACT_VERIFIED);
		break;
	default:
		fact->kind = flag_if(body, "type", "loss", FACT_LOSS);
		break;
	}
}

struct fact fact_of(const struct record *record, char **ret_owned)
{
	CLEANUP(json_decref) json_t *object = record_to_json(record);
	CLEANUP(free) char *text = must(json_dumps(object, JSON_LINE | JSON_SORT_KEYS));
	const json_t *neighbour = json_object_get(record->body, "neighbour");
	char id[PORT_ID_SIZE];
	struct fact fact = {
		.seq = record->seq ?: record->at.wall,
		.digest = (int64_t)hash_bytes(0, text, strlen(text)),
		.time = record->at.wall,
		.other_time = json_get_time(record->body, "since", record->at.wall),
		.member = link_id_of(&record->origin, id),
		.texts = { [FACT_NAME] = record->origin.port,
			   [FACT_SWITCH] = known_text(neighbour, "system"),
			   [FACT_SWITCH_PORT] = known_text(neighbour, "port") },
	};

	if (record->origin.port[0])
		read_body(record, &fact);
	/* LLDP is slower than a port's first records, and a quiet link has few others. */
	if (fact.kind == FACT_NONE && record->origin.port[0] && fact.texts[FACT_SWITCH])
		fact.kind = FACT_NEIGHBOUR;
	if (fact.kind == FACT_INCIDENT)
		fact.texts[FACT_DETAIL] = *ret_owned = TAKE(text);
	return fact;
}
