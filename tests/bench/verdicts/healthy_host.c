// SPDX-License-Identifier: GPL-2.0-or-later
/* Documentation/performance.rst says where the figures come from. */
#include "healthy_host.h"

#include <math.h>

#include "host.h"
#include "zfsim/chance.h"

#define RAILS 8
/* How far a lane strays from its siblings in some days, in standard deviations of its wander. */
#define WANDER_PEAK 4
#define WEEK_S (7 * 86400.0)
/* Frames a second that keep a link of 1 Gb/s paused, if each asks for the longest pause. */
#define PAUSES_PER_GBPS (1e9 / (65535.0 * 512))

struct draft {
	FILE *out;
	uint64_t seed;
	double seconds, wander_db;
	double most_worse[HOST_PORTS]; /* by which a training can raise the BER within its range */
};

static const struct cable_kind {
	const char *settings;
	unsigned lit_lanes;	    /* 0 for copper */
	double least_ber, most_ber; /* 0 for the distribution of optical rails */
} rail_kinds[] = {
	{ "optic=dr4 driver=mlx5", 4, 0, 0 },
	{ "optic=dac driver=mlx5", 0, 1e-9, 2e-5 },
	{ "optic=plain driver=mlx5", 8, 0, 0 },
	{ "optic=dr8", 8, 0, 0 },
	{ "optic=aec", 0, 1e-10, 2e-5 },
}, front_kinds[] = {
	{ "optic=cwdm4 driver=mlx5", 4, 1e-13, 1e-8 },
	{ "optic=dac4 driver=mlx5", 0, 1e-9, 2e-5 },
	{ "optic=lr driver=ice fec=none", 1, 1e-18, 1e-15 },
	{ "optic=lr driver=bnxt", 1, 1e-13, 1e-8 },
};

static bool one_in(struct draft *draft, unsigned count)
{
	return chance_uniform(&draft->seed) * count < 1;
}

static double draw_ber(struct draft *draft, const struct cable_kind *kind)
{
	if (!kind->most_ber)
		return chance_lognormal(&draft->seed, 4e-9, 1.38);
	return one_in(draft, 4)
		       ? kind->most_ber
		       : exp(between(&draft->seed, log(kind->least_ber), log(kind->most_ber)));
}

/* One lane is `gap` from the level, and the others lie evenly within `width` around it. */
static void spread(struct draft *draft, const char *port, const char *key, unsigned lanes,
		   double level, double gap, double width)
{
	unsigned odd = (unsigned)between(&draft->seed, 0, lanes);

	for (unsigned i = 0; i < lanes; i++) {
		double place =
			lanes > 2 ? (double)((i + lanes - odd - 1) % lanes) / (lanes - 2) : 0;

		fprintf(draft->out, "set %s lane=%u %s=%.2f\n", port, i + 1, key,
			level + (i == odd ? gap : width * (place - 0.5)));
	}
}

/* One port in ten has the worst that was seen. */
static double draw_gap(struct draft *draft, double typical, double worst)
{
	return one_in(draft, 10) ? worst
				 : fmin(chance_lognormal(&draft->seed, typical, 0.87), worst);
}

static void write_light(struct draft *draft, unsigned index, unsigned lanes)
{
	double far_dbm = between(&draft->seed, 0.5, 2.5), bias_ma = between(&draft->seed, 45, 55);
	double far_gap = draw_gap(draft, 0.2, 0.9), tx_gap = draw_gap(draft, 0.2, 0.9);
	/* The worst that was seen is a reading, of which the wander is a part. */
	double rx_gap = draw_gap(draft, 0.2, 1.3 - WANDER_PEAK * draft->wander_db);
	double bias_gap = bias_ma * draw_gap(draft, 0.05, 0.2);
	bool is_old = index >= RAILS && lanes > 1 && one_in(draft, 8);
	char near[16], far[16];

	snprintf(near, sizeof(near), "eth%u", index);
	snprintf(far, sizeof(far), "sw%u", index);
	spread(draft, far, "tx", lanes, far_dbm, -far_gap, far_gap);
	spread(draft, near, "tx", lanes, between(&draft->seed, 0.5, 2.5), -tx_gap, tx_gap);
	spread(draft, near, "rx", lanes, far_dbm - between(&draft->seed, 0.3, 2.7), -rx_gap,
	       rx_gap);
	spread(draft, near, "bias", lanes, bias_ma, is_old ? 0.9 * bias_ma : bias_gap, bias_gap);
}

/* Returns the speed of its rails. One host in five has optics on some rails and copper on others,
 * and one in three runs all of them on half of their lanes. */
static unsigned write_cables(struct draft *draft, unsigned number)
{
	const struct cable_kind *kinds[HOST_PORTS];
	bool is_mixed = one_in(draft, 5), is_halved = one_in(draft, 3);

	for (unsigned i = 0; i < HOST_PORTS; i++) {
		size_t rail = is_mixed && i < 3 ? 1 : number % ARRAY_SIZE(rail_kinds);
		size_t front = (size_t)between(&draft->seed, 0, 1000) % ARRAY_SIZE(front_kinds);

		kinds[i] = i < RAILS ? &rail_kinds[rail] : &front_kinds[front];
		fprintf(draft->out, "cable eth%u sw%u %s", i, i, kinds[i]->settings);
		if (i < RAILS && is_halved)
			fprintf(draft->out, " speed=400 lanes=%u", (kinds[i]->lit_lanes ?: 8) / 2);
		fputc('\n', draft->out);
	}
	for (unsigned i = 0; i < HOST_PORTS; i++) {
		if (kinds[i]->lit_lanes)
			write_light(draft, i,
				    kinds[i]->lit_lanes / (i < RAILS && is_halved ? 2 : 1));

		double ber = draw_ber(draft, kinds[i]);

		fprintf(draft->out, "set *%u usual-ber=%.2g\n", i, ber);
		draft->most_worse[i] = kinds[i]->lit_lanes ? INFINITY : kinds[i]->most_ber / ber;
	}
	if (is_halved)
		fputs("pcie eth* slot-speed=32\n", draft->out);
	else if (one_in(draft, 2))
		fputs("pcie eth[89] slot-speed=16\n", draft->out);
	return is_halved ? 400 : 800;
}

/* A job warms the optics, and each of its steps ends in a collective that pauses the rails for up
 * to 3% of a few seconds. Over time they are paused for less than 0.4%. */
static void write_jobs(struct draft *draft, unsigned gbps)
{
	for (double at = between(&draft->seed, 60, 1800); at < draft->seconds;) {
		double length = between(&draft->seed, 1800, 4 * 3600);
		double burst = between(&draft->seed, 1, 5),
		       step = burst * between(&draft->seed, 8, 30);

		fprintf(draft->out,
			"at %.0fs pause eth[0-7] rate=%.0f for=%.0fms every=%.0fms count=%.0f\n",
			at, between(&draft->seed, 0.002, 0.03) * gbps * PAUSES_PER_GBPS,
			1000 * burst, 1000 * step, length / step);
		fprintf(draft->out, "at %.0fs set eth* temperature=%.1f over=%.0fs\n", at,
			between(&draft->seed, 50, 58), between(&draft->seed, 20, 300));
		fprintf(draft->out, "at %.0fs set eth* temperature=%.1f over=%.0fs\n", at + length,
			between(&draft->seed, 42, 48), between(&draft->seed, 20, 300));
		at += length + between(&draft->seed, 600, 16 * 3600);
	}
}

/* A switch drops its ports within a second and brings them back over twenty. One in four resets
 * each port once more as it applies its configuration. No link trains to quite the BER that it had.
 */
static void write_switch_reboot(struct draft *draft, unsigned first, unsigned count, double at)
{
	double length = fmin(fmax(chance_lognormal(&draft->seed, 180, 0.5), 60), 600);
	double bounce = one_in(draft, 4) ? between(&draft->seed, 25, 60) : 0;

	for (unsigned i = first; i < first + count; i++) {
		double worse = fmin(chance_lognormal(&draft->seed, 1, 0.5), draft->most_worse[i]);

		fprintf(draft->out,
			"at %.0fms fail eth%u cause=far-restart for=%.0fms worse=%.2f\n",
			1000 * (at + between(&draft->seed, 0, 1)), i,
			1000 * (length + between(&draft->seed, 0, 20)), worse);
		if (bounce)
			fprintf(draft->out,
				"at %.0fs fail eth%u cause=far-shutdown for=2s worse=%.2f\n",
				at + length + bounce, i, worse);
	}
}

/* By turns, a host has a leaf for each rail that reboots at a time of its own, such leaves that are
 * upgraded one after another, or one switch for all its rails. */
static void write_reboots(struct draft *draft, unsigned number)
{
	double week = between(&draft->seed, 3600, 43200);

	while (week < draft->seconds) {
		for (unsigned i = 0; i < RAILS && number % 3 != 2; i++)
			write_switch_reboot(
				draft, i, 1,
				week + (number % 3 ? i * 1200.0 : between(&draft->seed, 0, 86400)));
		if (number % 3 == 2)
			write_switch_reboot(draft, 0, RAILS, week);
		write_switch_reboot(draft, RAILS, HOST_PORTS - RAILS,
				    week + between(&draft->seed, 0, 86400));
		week += WEEK_S + between(&draft->seed, -86400, 43200);
	}
	fprintf(draft->out, "at %.0fs reboot\n", between(&draft->seed, 2 * 86400, 5 * 86400));
	fprintf(draft->out, "at %.0fs reset eth*\n", between(&draft->seed, 1, draft->seconds));
}

void healthy_host_write(FILE *out, unsigned number, int64_t duration)
{
	/* A young host is cheap enough to sample as the daemon does. */
	static const int intervals[2][4] = { { 1, 2, 5, 10 }, { 10, 60, 15, 30 } };
	struct draft draft = { out, (number + 1) * UINT64_C(15485863),
			       .seconds = (double)duration / SECOND };

	fprintf(out, "seed %u\nstart 2026-03-01T10:00:00Z\nduration %.0fs\ninterval %ds\n", number,
		draft.seconds, intervals[duration > DAY][number / 2 % 4]);
	fprintf(out, "noise %.2f\n", between(&draft.seed, 0.5, 4));
	draft.wander_db = between(&draft.seed, 0, 0.25) * (number % 4 != 3);
	fprintf(out, "wander %.3f\nfar %s\n", draft.wander_db, number % 2 ? "yes" : "no");
	write_jobs(&draft, write_cables(&draft, number));
	write_reboots(&draft, number);
}
