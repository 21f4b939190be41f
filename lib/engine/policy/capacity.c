// SPDX-License-Identifier: GPL-2.0-or-later
/* What a port carries, against what it should: by the site's word, or else by its peers and by what
 * it used to have. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/policy/policy.h"

/* A collective runs at the pace of its slowest rail, so a job is better off on another host. */
#define FIT_PERCENT 75

/* A bounce is over before anybody could plan around it. */
static int64_t own_capacity(const struct engine_context *context, const struct link *link)
{
	bool bouncing = link->track.bounced && !link_is_closed(link) &&
			context->now < link->track.changed_at + SECOND;

	return link->track.up || bouncing ? link->speed_mbps : 0;
}

static bool is_split(const struct port_policy *port)
{
	return port->state.degraded && port->link->track.absent;
}

int64_t capacity_now(const struct engine_context *context, const struct port_policy *port)
{
	int64_t capacity = 0;
	bool known = false;

	if (!is_split(port))
		return port->link->speed_mbps ? own_capacity(context, port->link) : -1;
	ARRAY_EACH(each, *port->all) {
		const struct link *child = (*each)->link;

		if (child->parent != port->link)
			continue;
		capacity += own_capacity(context, child);
		known = true;
		if (child->track.up && !child->speed_mbps)
			return port->degradation.capacity_mbps;
	}
	return known ? capacity : port->degradation.capacity_mbps;
}

int64_t capacity_when_up(const struct engine_context *context, const struct port_policy *port)
{
	/* Links train, and speeds are read, for a moment after a split or a join. */
	if (split_is_under_way(context, port->link) ||
	    (is_split(port) && context->now < context->caught_up_at))
		return port->state.degraded && !port->link->ours.reshaping
			       ? port->degradation.capacity_mbps ?: -1
			       : -1;
	return is_split(port) ? capacity_now(context, port) : port->link->speed_mbps ?: -1;
}

/* A later section overrides an earlier one. */
static int64_t speed_by_site(const struct engine_context *context, const struct link *link)
{
	for (size_t i = context->policy.expectation_count; i-- && !link->parent_id[0];) {
		const struct expectation *expectation = &context->policy.expectations[i];

		if (expectation->pattern[0] && expectation->speed_mbps &&
		    port_matches(expectation->pattern, link))
			return expectation->speed_mbps;
	}
	return 0;
}

int64_t capacity_expected(const struct engine_context *context, const struct port_policy *port)
{
	const struct link *link = port->link;
	int64_t expected = speed_by_site(context, link)
				   ?: MAX(link->setup.best_mbps, port->signals->peers.usual_mbps);

	return MAX(expected, port->degradation.full_mbps ?: link->speed_mbps);
}

enum health capacity_health(const struct engine_context *context, const struct port_policy *port)
{
	int64_t capacity = capacity_when_up(context, port),
		expected = capacity_expected(context, port);

	if (capacity < 0 || capacity >= expected)
		return HEALTH_OK;
	if (port->signals->peers.may_differ && !speed_by_site(context, port->link))
		expected = MAX(port->link->setup.best_mbps, port->degradation.full_mbps);
	return 100 * capacity < FIT_PERCENT * expected ? HEALTH_CRITICAL : HEALTH_WARNING;
}

struct finding_text capacity_describe(const struct engine_context *context,
				      const struct port_policy *port)
{
	const struct peers *peers = &port->signals->peers;
	int64_t expected = capacity_expected(context, port);
	const struct setup *setup = &port->link->setup;
	struct finding_text out =
		finding_text("it runs at %gG", (double)port->link->speed_mbps / 1000);

	if (setup->layer == LAYER_INFINIBAND && setup->lane_count)
		TEXT_APPEND(out.text, " (%" PRId64 "X)", setup->lane_count);
	TEXT_APPEND(out.text, ", ");
	if (speed_by_site(context, port->link))
		TEXT_APPEND(out.text, "and the site expects %gG", (double)expected / 1000);
	else if (peers->usual_mbps == expected)
		TEXT_APPEND(out.text, "and %u ports like it at %gG", peers->witnesses,
			    (double)expected / 1000);
	else
		TEXT_APPEND(out.text, "and used to at %gG; \"zfctl restore\" accepts that",
			    (double)expected / 1000);
	return out;
}

static bool meets(const struct expectation *expectation, const struct port_policy *port)
{
	const struct link *link = port->link;

	return !port_is_unused(port) && !link->parent_id[0] &&
	       (!link->track.absent || is_split(port)) &&
	       (!expectation->pattern[0] || port_matches(expectation->pattern, link)) &&
	       MAX(link->speed_mbps, port->degradation.full_mbps) >= expectation->speed_mbps;
}

static int64_t count_meeting(const struct expectation *expectation, const policy_list *all)
{
	int64_t found = 0;

	ARRAY_EACH(port, *all)
		found += meets(expectation, *port);
	return found;
}

int64_t expectation_missed(const struct engine_context *context, const struct port_policy *port)
{
	const struct link *link = port->link;

	for (size_t i = 0; i < context->policy.expectation_count; i++) {
		const struct expectation *expectation = &context->policy.expectations[i];

		if (!expectation->pattern[0] && link->speed_mbps && !link->parent_id[0] &&
		    !speed_by_site(context, link) &&
		    MAX(link->speed_mbps, port->degradation.full_mbps) < expectation->speed_mbps &&
		    count_meeting(expectation, port->all) < expectation->ports)
			return expectation->speed_mbps;
	}
	return 0;
}

static json_t *describe_expectation(const struct expectation *expectation, const policy_list *all,
				    bool in_grace)
{
	json_t *object = must(json_object());
	int64_t found = count_meeting(expectation, all);
	struct finding_text words =
		finding_text("%" PRId64 " of %" PRId64 " expected port%s%s%s in use", found,
			     expectation->ports, text_plural((double)expectation->ports),
			     expectation->pattern[0] ? " " : "", expectation->pattern);
	enum health state = found >= expectation->ports ? HEALTH_OK
			    : in_grace			? HEALTH_UNKNOWN
							: HEALTH_CRITICAL;

	if (expectation->speed_mbps)
		TEXT_APPEND(words.text, " at %gG", (double)expectation->speed_mbps / 1000);
	json_put_text(object, "pattern", expectation->pattern);
	json_put_integer(object, "ports", expectation->ports);
	json_put_number(object, "speed_mbps", (double)expectation->speed_mbps ?: NAN);
	json_put_integer(object, "found", found);
	json_put_text(object, "state", code_name(&health_codes, state));
	json_put_text(object, "reason", words.text);
	return object;
}

json_t *expectations_describe(const struct engine_context *context, const policy_list *all)
{
	json_t *list = must(json_array());
	bool in_grace = true;

	/* The host's grace is that of the first port to be found. */
	ARRAY_EACH(port, *all)
		in_grace &= (*port)->link->track.absent ||
			    link_in_grace(context, (*port)->link, context->now);
	for (size_t i = 0; i < context->policy.expectation_count; i++)
		if (context->policy.expectations[i].ports)
			json_array_append_new(
				list, describe_expectation(&context->policy.expectations[i], all,
							   in_grace && context->policy.grace_us));
	return list;
}
