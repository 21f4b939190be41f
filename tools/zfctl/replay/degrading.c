// SPDX-License-Identifier: GPL-2.0-or-later
#include "degrading.h"

#include "base/text.h"
#include "model/application.h"

struct known_port {
	struct record *description, *guard;
	bool was_degraded;
};

static char *key_of(const struct origin *origin)
{
	return must_format("%s\n%s", origin->host, origin_key(origin));
}

/* Release 0.1.0 said only whether there was a way, and most NICs cannot split. */
static unsigned splittable_lanes(const struct known_port *port)
{
	const struct guard_record *guard = &port->guard->guard;

	if (guard->splittable_lanes.known)
		return CLAMP(guard->splittable_lanes.value, 0, MAX_LANES);
	return strstr(guard->cannot_degrade ?: "", "cannot split") ? 0 : MAX_LANES;
}

/* -ENODATA if the records do not have what it takes. */
static int choose(const struct degrading *degrading, const struct known_port *port,
		  lane_set bad_lanes, struct breakout *ret, struct error *error)
{
	if (!port || !port->description || !port->guard)
		return -ENODATA;

	const struct origin *origin = &port->description->origin;
	const char *obstacle = port->guard->guard.cannot_degrade ?: "";
	struct port_config settings = config_for_port(
		degrading->config, (const char *const[]){ origin->port, origin->port_id, NULL });
	struct port_record description = port->description->port;
	/* These are facts of the host, which only the recorded words have. */
	const char *loses = strstr(obstacle, "would lose the port's ");
	bool routed = strstr(obstacle, "address_hook");

	description.module = description.module ?: &(struct transceiver){};
	if (port->was_degraded && !settings.far_end_hook[0] && !settings.degrade_command[0] &&
	    !settings.slower_link)
		return -ENODATA;
	if (description.link == LINK_ABSENT || (!*obstacle && !applications_of(description.module)))
		return -ENODATA;
	return breakout_choose(
		&(struct breakout_capabilities){
			.port = &description,
			.settings = &settings,
			.splittable_lanes = splittable_lanes(port),
			.split_loses =
				loses && !routed ? loses + strlen("would lose the port's ") : NULL,
			.routed = routed },
		bad_lanes, NULL, ret, error);
}

static struct known_port *obtain(struct degrading *degrading, const struct origin *origin)
{
	CLEANUP(free) char *key = key_of(origin);

	return map_obtain_zeroed(&degrading->ports, key, sizeof(struct known_port));
}

void degrading_foresee(struct degrading *degrading, const struct record *outcome)
{
	if (outcome->outcome.way && outcome->outcome.result == RESULT_DONE)
		obtain(degrading, &outcome->origin)->was_degraded = true;
}

struct record *degrading_follow(struct degrading *degrading, const struct record *record)
{
	struct known_port *port = obtain(degrading, &record->origin);
	struct record **slot = record->type == RECORD_PORT ? &port->description : &port->guard;
	/* A link that is down has no speed. */
	int64_t speed = port->description ? port->description->port.speed_mbps : 0;
	struct error why = { "" };
	struct breakout breakout;

	record_free(*slot);
	*slot = record_copy(record);
	if (record->type == RECORD_PORT && !record->port.speed_mbps)
		port->description->port.speed_mbps = speed;
	if (choose(degrading, port, 0, &breakout, &why) < 0 && !why.message[0])
		return NULL;

	struct guard_record guard = port->guard->guard;

	guard.cannot_degrade = why.message[0] ? why.message : NULL;
	return RECORD_NEW(RECORD_GUARD, &record->origin, record->at, .guard = guard);
}

struct action_record degrading_outcome(const struct degrading *degrading,
				       const struct record *request, struct error *words)
{
	CLEANUP(free) char *key = key_of(&request->origin);
	struct action_record outcome = { .id = request->action.id, .result = RESULT_DRY_RUN };
	struct breakout breakout;
	unsigned kept = 0;

	words->message[0] = '\0';
	if (choose(degrading, map_get(&degrading->ports, key), request->action.lanes.value,
		   &breakout, words) < 0) {
		outcome.result = words->message[0] ? RESULT_REFUSED : RESULT_DRY_RUN;
		outcome.why = words->message[0] ? words->message : NULL;
		return outcome;
	}
	for (unsigned part = 0; part < breakout.parts; part++)
		kept += breakout_uses(&breakout, part);
	TEXT_COPY(words->message, breakout_mode(&breakout, true).text);
	outcome.mode = words->message;
	outcome.way = breakout_way_name(&breakout);
	outcome.capacity_mbps =
		(maybe_integer)KNOWN((int64_t)breakout.full_mbps / MAX(breakout.parts, 1) * kept);
	outcome.full_mbps = (maybe_integer)KNOWN(breakout.full_mbps);
	return outcome;
}

static void known_port_free(void *pointer)
{
	struct known_port *port = pointer;

	record_free(port->description);
	record_free(port->guard);
	free(port);
}

void degrading_cleanup(struct degrading *degrading)
{
	map_clear(&degrading->ports, known_port_free);
}
