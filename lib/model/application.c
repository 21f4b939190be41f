// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/application.h"

#include <fnmatch.h>

#include "base/text.h"

#define MAX_MBPS 100000000

/* The channel insertion loss of IEEE 802.3 and of the MSAs, for the longest fiber of each reach.
 * The first row that matches counts. */
static const struct reach {
	const char *pattern;
	double budget_db;
	bool inner_fec;
} reaches[] = {
	{ "200G-DR1-2", 4, true },  { "400G-DR2-2", 4, true },	 { "800G-DR4-2", 4, true },
	{ "1.6T-DR8-2", 4, true },  { "800G-FR4", 4, true },	 { "800G-LR4", 6.3, true },
	{ "* coherent", 0, false }, { "*-FR4-500", 3.5, false }, { "*-DR?-2", 4, false },
	{ "*-DR*", 3, false },	    { "*-FR*", 4, false },	 { "*-LR*", 6.3, false },
	{ "*-CWDM4", 5, false },    { "*-PSM4", 3.3, false },	 { "*-[SV]R*", 1.9, false },
};

const json_t *applications_of(const struct transceiver *module)
{
	return module ? json_object_get(module->extra, "applications") : NULL;
}

/* From a name such as 800GAUI-8 or 1.6T-CR8. */
static int64_t mbps_of(const char *name)
{
	char *unit;
	double number = strtod(name, &unit);
	double mbps = number * (*unit == 'G' ? 1e3 : *unit == 'T' ? 1e6 : 0);

	return mbps > 0 && mbps <= MAX_MBPS ? (int64_t)(mbps + 0.5) : 0;
}

struct application application_from_json(const json_t *entry)
{
	struct application found = {
		.host_lanes = CLAMP(json_get_integer(entry, "host_lane_count", 0), 0, MAX_LANES),
		.media_lanes = CLAMP(json_get_integer(entry, "media_lane_count", 0), 0, MAX_LANES),
	};

	TEXT_COPY(found.host, json_get_text(entry, "host"));
	TEXT_COPY(found.media, json_get_text(entry, "media"));
	found.mbps = mbps_of(found.host);

	const char *rating = strstr(found.media, "BER ");
	double ber = rating ? strtod(rating + strlen("BER "), NULL) : 0;

	found.one_fiber = !fnmatch("*-[FLE]R[48]*", found.media, 0) || strstr(found.media, "WDM");
	found.rated_ber = ber > 0 && ber < 1e-3 ? ber : 0;
	for (const struct reach *reach = reaches; reach < reaches + ARRAY_SIZE(reaches); reach++)
		if (!fnmatch(reach->pattern, found.media, 0)) {
			found.budget_db = reach->budget_db;
			found.inner_fec = reach->inner_fec;
			break;
		}
	return found;
}

struct application application_in_use(const struct transceiver *module)
{
	const json_t *active = json_array_get(applications_of(module), 0);

	JSON_EACH(entry, applications_of(module))
		if (json_get_flag(entry, "active"))
			active = entry;
	return application_from_json(active);
}

unsigned twin_paths(const struct application *mode, enum medium medium, int64_t media_lane_count,
		    int64_t speed_mbps)
{
	/* The two ends of a cable have one serial number too. */
	if (medium_is_cable(medium) || !mode->media_lanes || media_lane_count > MAX_LANES ||
	    media_lane_count <= mode->media_lanes || (mode->mbps && speed_mbps > mode->mbps))
		return 0;
	return media_lane_count / mode->media_lanes;
}
