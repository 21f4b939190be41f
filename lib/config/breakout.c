// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/breakout.h"

#include "base/text.h"
#include "model/application.h"

#define MAX_MBPS 100000000

static const char *const way_names[WAY_COUNT] = { "split", "command", "slower-link" };

/* Best first: small parts lose the least to a bad lane, but a single link should be wide. */
static const struct breakout_choice {
	enum way way;
	unsigned parts;
} choices[] = {
	{ WAY_SPLIT, 4 },   { WAY_SPLIT, 2 },	    { WAY_COMMAND, 4 },
	{ WAY_COMMAND, 2 }, { WAY_SLOWER_LINK, 2 }, { WAY_SLOWER_LINK, 4 },
};

lane_set breakout_lanes(const struct breakout *breakout, unsigned parts, unsigned part)
{
	unsigned width = breakout->media_lanes / parts;

	return lanes_first(width) << part * width;
}

bool breakout_uses(const struct breakout *breakout, unsigned part)
{
	return part < (breakout->way == WAY_SLOWER_LINK ? 1 : breakout->parts) &&
	       !(breakout_lanes(breakout, breakout->parts, part) & breakout->bad_lanes);
}

struct short_text breakout_mode(const struct breakout *breakout, bool degraded)
{
	unsigned parts = degraded ? breakout->parts : 1;
	struct short_text mode = { "" };

	TEXT_APPEND(mode.text, "%ux%g", breakout->way == WAY_SLOWER_LINK ? 1 : parts,
		    breakout->full_mbps / 1000.0 / parts);
	return mode;
}

const char *breakout_way_name(const struct breakout *breakout)
{
	return way_names[breakout->way];
}

static bool is_advertised(const struct port_record *port, const struct breakout *breakout)
{
	uint32_t mbps = breakout->full_mbps / breakout->parts;
	lane_set starts = 0;

	if (breakout->host_lanes % breakout->parts || breakout->media_lanes % breakout->parts)
		return false;
	for (unsigned part = 0; part < (breakout->way == WAY_SLOWER_LINK ? 1 : breakout->parts);
	     part++)
		starts |= lane_bit(part * breakout->host_lanes / breakout->parts);

	JSON_EACH(entry, applications_of(port->module)) {
		struct application mode = application_from_json(entry);

		if (mode.host_lanes == breakout->host_lanes / breakout->parts &&
		    mode.media_lanes == breakout->media_lanes / breakout->parts &&
		    (mode.mbps ?: mbps) == mbps &&
		    !(starts & ~json_to_lanes(json_object_get(entry, "host_starts"))))
			return true;
	}
	return false;
}

/* These offer a split, but it takes a reboot or a reload of the driver, and persists. */
static bool splits_live(const struct breakout_capabilities *capabilities)
{
	const char *driver = capabilities->port->driver;

	return capabilities->splittable_lanes && !text_equal(driver, "ice") &&
	       !text_equal(driver, "nfp");
}

static bool is_allowed(const struct breakout_capabilities *capabilities,
		       const struct breakout_choice *choice)
{
	if (choice->way == WAY_COMMAND)
		return capabilities->settings->degrade_command[0];
	if (choice->way == WAY_SLOWER_LINK)
		return capabilities->settings->slower_link;
	return splits_live(capabilities) && capabilities->splittable_lanes >= choice->parts &&
	       !capabilities->split_loses &&
	       (!capabilities->routed || capabilities->settings->address_hook[0]);
}

static int check_ways(const struct breakout_capabilities *capabilities, struct error *error)
{
	const char *driver = capabilities->port->driver;

	if (capabilities->port->parent)
		return error_set(error, -EALREADY, "the port is already the child of a split");
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (is_allowed(capabilities, &choices[i]))
			return 0;
	if (splits_live(capabilities) && capabilities->split_loses)
		return error_set(error, -EOPNOTSUPP, "a split would lose the port's %s",
				 capabilities->split_loses);
	if (splits_live(capabilities) && capabilities->routed)
		return error_set(error, -EOPNOTSUPP,
				 "a split would lose the port's addresses and routes, and no "
				 "address_hook is set");
	return error_set(error, -EOPNOTSUPP,
			 "the %s driver cannot split this port while it runs, and neither "
			 "degrade_command nor slower_link is set",
			 driver ?: "port's");
}

/* Fills in the lanes and the full speed. */
static int measure(const struct port_record *port, struct breakout *breakout, struct error *error)
{
	struct application active = application_in_use(port->module);

	if (!json_array_size(applications_of(port->module)))
		return error_set(error, -ENODATA, "it is not known which modes the optic has");

	breakout->media_lanes = CLAMP(port->module->media_lane_count, 0, MAX_LANES);
	breakout->host_lanes = CLAMP(port->module->host_lane_count, 0, MAX_LANES);
	breakout->full_mbps = CLAMP(port->speed_mbps ?: active.mbps, 0, MAX_MBPS);
	if (!breakout->media_lanes || !breakout->host_lanes || !breakout->full_mbps)
		return error_set(error, -ENODATA, "the port's speed or lanes are not known");
	if (active.host_lanes != breakout->host_lanes ||
	    (active.mbps ?: breakout->full_mbps) != breakout->full_mbps)
		return error_set(error, -EOPNOTSUPP, "the port uses only a part of its optic");
	if (breakout->bad_lanes & ~lanes_first(breakout->media_lanes))
		return error_set(error, -EINVAL, "the optic has only %u lanes",
				 breakout->media_lanes);
	return 0;
}

static bool uses_any(const struct breakout *breakout)
{
	for (unsigned part = 0; part < breakout->parts; part++)
		if (breakout_uses(breakout, part))
			return true;
	return false;
}

int breakout_choose(const struct breakout_capabilities *capabilities, lane_set bad_lanes,
		    const struct breakout *refused, struct breakout *ret, struct error *error)
{
	struct breakout breakout = { .bad_lanes = bad_lanes };
	char tried[64] = "";
	bool advertised = false;
	int r = check_ways(capabilities, error) ?: measure(capabilities->port, &breakout, error);

	if (r < 0)
		return r;
	for (const struct breakout_choice *choice = choices; choice < choices + ARRAY_SIZE(choices);
	     choice++) {
		breakout.way = choice->way;
		breakout.parts = choice->parts;
		if (refused) {
			if (refused->way == choice->way && refused->parts == choice->parts)
				refused = NULL;
			continue;
		}
		if (!is_allowed(capabilities, choice))
			continue;
		if (!is_advertised(capabilities->port, &breakout)) {
			if (!strstr(tried, breakout_mode(&breakout, true).text))
				TEXT_APPEND(tried, "%s%s", tried[0] ? " or " : "",
					    breakout_mode(&breakout, true).text);
			continue;
		}
		advertised = true;
		if (!uses_any(&breakout))
			continue;
		if (!capabilities->settings->far_end_hook[0])
			return error_set(error, -EOPNOTSUPP,
					 "no far_end_hook is set, and the link stays down unless "
					 "the far end changes to %s too",
					 breakout_mode(&breakout, true).text);
		*ret = breakout;
		return 0;
	}
	if (advertised)
		return error_set(error, -EOPNOTSUPP, "no mode of this port does without %s",
				 text_lanes(bad_lanes).text);
	return error_set(error, -EOPNOTSUPP, "the optic does not advertise %s",
			 tried[0] ? tried : "another mode");
}

json_t *breakout_to_json(const struct breakout *breakout)
{
	json_t *object = must(json_object());

	json_put_text(object, "way", breakout_way_name(breakout));
	json_put_integer(object, "parts", breakout->parts);
	json_put_integer(object, "media_lane_count", breakout->media_lanes);
	json_put_integer(object, "host_lane_count", breakout->host_lanes);
	json_put(object, "bad_lanes", json_from_lanes(breakout->bad_lanes));
	json_put_integer(object, "full_mbps", breakout->full_mbps);
	return object;
}

bool breakout_from_json(const json_t *object, struct breakout *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		if (!text_equal(json_get_text(object, "way"), way_names[choices[i].way]) ||
		    json_get_integer(object, "parts", 0) != choices[i].parts)
			continue;
		*ret = (struct breakout){
			.way = choices[i].way,
			.parts = choices[i].parts,
			.media_lanes = CLAMP(json_get_integer(object, "media_lane_count", 0), 0,
					     MAX_LANES),
			.host_lanes =
				CLAMP(json_get_integer(object, "host_lane_count", 0), 0, MAX_LANES),
			.bad_lanes = json_to_lanes(json_object_get(object, "bad_lanes")),
			.full_mbps = CLAMP(json_get_integer(object, "full_mbps", 0), 0, MAX_MBPS),
		};
		return ret->media_lanes >= ret->parts && ret->host_lanes >= ret->parts &&
		       ret->full_mbps;
	}
	return false;
}
