// SPDX-License-Identifier: GPL-2.0-or-later
/* Documentation/performance.rst says where the shares come from. */
#include "fault.h"

#include <math.h>

#include "base/text.h"
#include "zfsim/chance.h"
#include "zfsim/failure.h"

#define ON(kind) (1U << KIND_##kind)
#define FIBERS (ON(PARALLEL) | ON(WDM) | ON(LINEAR))
#define COPPER (ON(ACTIVE_COPPER) | ON(PASSIVE_COPPER))
#define LASERS (FIBERS | ON(AOC))
#define POWERED (LASERS | ON(ACTIVE_COPPER))
#define ANY (LASERS | COPPER)

/* Of the faults that can do so. */
#define HIDDEN_SHARE 0.2

enum trait {
	CREEPS = 1 << 0,
	OF_LANES = 1 << 1,
	HIDES = 1 << 2,	     /* a loss of light cannot, since that is what a monitor reads */
	OUTBOUND = 1 << 3,   /* it shows in none of our readings */
	EITHER_WAY = 1 << 4, /* in one direction of the path */
};

#define OF_PATH (CREEPS | OF_LANES | EITHER_WAY)
#define OF_OPTIC (CREEPS | OF_LANES | HIDES)

static const struct kind_of_fault {
	const char *name;
	unsigned media;
	double shares[3]; /* by site */
	unsigned traits;
	double noisy;	/* the share in which it adds noise and loses no light */
	double dark;	/* of the rest, the share in which it leaves no light */
	double lasts_s; /* the median, if it ends by itself */
} faults[] = {
	/* clang-format off */
	{ "dirty-connector", FIBERS,           { 22, 72, 5 },      OF_PATH, .dark = 0.1 },
	{ "reflections",     FIBERS,           { 2, 10, 1 },       .traits = OF_PATH | HIDES },
	{ "fiber-damage",    LASERS,           { 12, 4, 2 },       .traits = CREEPS },
	{ "fiber-cut",       LASERS,           { 4, 1, 1 },        .traits = 0 },
	{ "cable-fault",     COPPER,           { 16 },             OF_PATH | HIDES, .dark = 0.3 },
	{ "transmitter",     LASERS,           { 16, 2, 22 },      OF_OPTIC | OUTBOUND, 0.4, .dark = 0.55 },
	{ "far-transmitter", LASERS,           { 16, 2, 22 },      OF_OPTIC, 0.4, .dark = 0.55 },
	{ "receiver",        LASERS,           { 9.5, 1, 14 },     OF_OPTIC, 0.7, .dark = 0.55 },
	{ "far-receiver",    LASERS,           { 9.5, 1, 14 },     OF_OPTIC | OUTBOUND, 0.7, .dark = 0.55 },
	{ "laser-wear",      LASERS,           { 0.75, 0.5, 3 },   .traits = CREEPS | OF_LANES },
	{ "laser-damage",    LASERS,           { 0.75, 0.5, 3 },   .traits = OF_LANES },
	{ "far-laser",       LASERS,           { 1.5, 1, 6 },      .traits = CREEPS | OF_LANES },
	{ "host-lanes",      ANY,              { 4, 1.5, 2 },      .traits = CREEPS | OF_LANES | HIDES },
	{ "far-lanes",       ANY,              { 4, 1.5, 2 },      .traits = CREEPS | OF_LANES | HIDES },
	{ "overheating",     POWERED,          { 2, 1, 2 },        .traits = CREEPS },
	{ "supply",          POWERED,          { 1, 1, 1 },        .traits = CREEPS },
	{ "firmware-fault",  POWERED,          { 2 },              .lasts_s = 25 },
	{ "removal",         ANY,              { 2 },              .lasts_s = 200 },
	{ "nic-reset",       ANY,              { 4 },              .lasts_s = 8 },
	{ "far-shutdown",    ANY,              { 7 },              .lasts_s = 600 },
	{ "far-restart",     ANY,              { 7 },              .lasts_s = 150 },
	/* clang-format on */
};

/* Optics with a fiber come first. "plain" has neither SNR nor BER, as through mlx5 without VDM. */
#define CABLES_WITH_FIBER 7
static const struct {
	const char *settings;
	enum link_kind kind;
} cables[] = {
	{ "optic=dr8", KIND_PARALLEL },
	{ "optic=dr4 driver=mlx5", KIND_PARALLEL },
	{ "optic=dr4 driver=bnxt", KIND_PARALLEL },
	{ "optic=plain driver=mlx5", KIND_PARALLEL },
	{ "optic=plain driver=mlx5", KIND_PARALLEL },
	{ "optic=fr4 driver=mlx5", KIND_WDM },
	{ "optic=lpo driver=mlx5", KIND_LINEAR },
	{ "optic=aoc driver=mlx5", KIND_AOC },
	{ "optic=aec driver=mlx5", KIND_ACTIVE_COPPER },
	{ "optic=dac driver=mlx5", KIND_PASSIVE_COPPER },
};

static const struct kind_of_fault *draw_fault(uint64_t *seed, enum site site, enum link_kind kind)
{
	const struct kind_of_fault *drawn = NULL;
	double sum = 0;

	for (const struct kind_of_fault *fault = faults; fault < faults + ARRAY_SIZE(faults);
	     fault++) {
		double share = fault->media >> kind & 1 ? fault->shares[site] : 0;

		sum += share;
		if (chance_uniform(seed) * sum < share)
			drawn = fault;
	}
	return drawn;
}

/* Most faults leave a link that flaps. */
static double draw_severity(uint64_t *seed, double dark)
{
	if (chance_uniform(seed) < dark)
		return 4;
	return chance_uniform(seed) < 0.75 ? between(seed, 0.98, 1.03) : between(seed, 1.03, 1.5);
}

/* Lanes can share a laser, a lens or a film of dirt. That was so in none of 21 labelled faults, so
 * it is taken to be seldom. */
static unsigned draw_lane_count(uint64_t *seed, unsigned lane_count)
{
	double draw = chance_uniform(seed);

	if (draw >= 0.95)
		return lane_count;
	return draw < 0.75 ? 1 : (unsigned)between(seed, 2, lane_count / 2.0 + 1);
}

/* Returns when it will have reached its full severity, in seconds. */
static double add_fault(struct host *host, uint64_t *seed, const struct kind_of_fault *drawn,
			struct fault *fault)
{
	unsigned traits = drawn->traits, lane_count = host->world.cables[0]->ends[0].lane_count;
	unsigned count = draw_lane_count(seed, lane_count);
	unsigned first = (unsigned)between(seed, 0, lane_count - count + 1);
	bool reversed = traits & EITHER_WAY && chance_uniform(seed) < 0.5;
	bool hidden = traits & HIDES && chance_uniform(seed) < HIDDEN_SHARE;
	bool noisy = chance_uniform(seed) < drawn->noisy;
	bool shows = !hidden && !reversed && !(traits & OUTBOUND);
	double severity = draw_severity(seed, hidden || noisy ? 0 : drawn->dark);
	/* One in five of the faults that can creep comes at once, and a lane that goes dark always
	 * does. */
	bool creeps = traits & CREEPS && !hidden && severity < 4 && chance_uniform(seed) < 0.8;
	double over = creeps ? exp(between(seed, log(240), log(7200))) : 0;
	double onset = between(seed, 300, 2400);
	char rest[96] = "";

	if (traits & OF_LANES)
		TEXT_APPEND(rest, " lane=%u lanes=%u", first + 1, count);
	if (hidden || noisy)
		TEXT_APPEND(rest, " form=%s", hidden ? "hidden" : "noise");
	if (drawn->lasts_s)
		TEXT_APPEND(rest, " for=%.0fms",
			    chance_lognormal(seed, 1000 * drawn->lasts_s, 0.8) + 1);
	story_add(host, "at %.0fs set %s temperature=%.1f over=2min", between(seed, 1, onset),
		  host->port,
		  host->world.cables[0]->ends[0].temperature_c.to + between(seed, -6, 6));
	story_add(host, "at %.0fms fail %s cause=%s severity=%.3f over=%.0fs%s", 1000 * onset,
		  reversed ? "switch" : host->port, drawn->name, severity, over, rest);

	fault->hidden = hidden;
	fault->foreseeable = creeps && shows;
	if (shows && traits & OF_LANES && ON(PARALLEL) >> fault->kind & 1)
		fault->lanes = ((1U << count) - 1) << first;
	return onset + over;
}

/* Bad electrical lanes are the optic's if nothing but a new optic cures them. */
static void place_lanes(const struct cable *cable, struct fault *fault)
{
	for (int far = 0; far < 2; far++) {
		uint32_t remedies = cable->ends[far].ailments[HOST_LANES].remedies;

		if (remedies && !(remedies & (1U << DO_RESEAT | 1U << DO_CHECK_HOST)))
			fault->side = cause_side(far ? CAUSE_FAR_TRANSMITTER : CAUSE_TRANSMITTER,
						 fault->kind);
	}
}

bool fault_run(struct host *host, enum site site, uint64_t number, bool with_far, struct fault *ret)
{
	uint64_t seed = number * 7919;
	size_t choices = site == SITE_USUAL ? ARRAY_SIZE(cables) : CABLES_WITH_FIBER;
	size_t cable = (size_t)between(&seed, 0, (double)choices);
	const struct kind_of_fault *drawn = draw_fault(&seed, site, cables[cable].kind);
	const char *cause = text_equal(drawn->name, "far-restart") ? "far-shutdown" : drawn->name;
	char settings[64] = "";

	*ret = (struct fault){ drawn->name, cause_side(cause_by_name(cause), cables[cable].kind),
			       cables[cable].kind, .mends_itself = drawn->lasts_s };
	TEXT_APPEND(settings, "%s%s", cables[cable].settings,
		    chance_uniform(&seed) < 0.3 ? " mutes" : "");
	story_begin(host, number, settings, with_far, draw_interval(&seed, site != SITE_USUAL));

	double ripe = add_fault(host, &seed, drawn, ret);

	while (host->first_down == NEVER && (double)host->world.now < (ripe + 900) * SECOND)
		story_run(host, host->observer.sample_at);
	if (host->first_down == NEVER)
		return false;
	place_lanes(host->world.cables[0], ret);
	story_run(host, host->first_down + 5 * MINUTE);
	return true;
}
