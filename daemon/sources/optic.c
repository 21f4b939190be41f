// SPDX-License-Identifier: GPL-2.0-or-later
#include "sources/optic.h"

#include "base/hash.h"
#include "kernel/ethtool.h"
#include "optics/reader.h"
#include "ports/snapshot.h"
#include "sources/merge.h"

/* One for each optic, whichever of its ports is visited. */
struct followed_optic {
	struct reader reader;
	int error;	   /* of the last poll */
	int64_t polled_us; /* 0 unless that was kept for the other ports, in: */
	struct reading *reading;

	uint64_t described; /* the reader's fingerprint when these were made: */
	struct transceiver *module;
	json_t *warnings;
};

/* One for each port. */
struct optic_user {
	struct optic_reads reads;
	uint64_t snapshot_plan; /* a hash of what the kernel module was told */

	/* Of the visit under way. */
	struct followed_optic *optic;
	bool shared, no_cable, any_link_up, polled, reused;
};

static void followed_clear(void *state)
{
	struct followed_optic *optic = state;

	reader_clear(&optic->reader);
	free(optic->reading);
	codec_free(&transceiver_schema, optic->module);
	json_decref(optic->warnings);
}

static const struct state_type followed_type = { sizeof(struct followed_optic), followed_clear };

const struct optic_reads *optic_reads_of(const struct port *port)
{
	return &((const struct optic_user *)port_state(port, &optic_source.state))->reads;
}

static size_t bus_read(void *context, struct transfer *transfers, size_t count)
{
	struct visit *visit = context;

	/* However slow the optic is, an action waits for no more than one read. */
	if (!worker_yield(visit->worker)) {
		transfers->error = -ETIMEDOUT;
		return 1;
	}
	if (visit->kmod.id) {
		size_t done =
			kmod_read(visit->kernel, visit->kmod, transfers, count, &visit->held_us);

		/* ethtool reaches some cages that the kernel module does not, and that may have
		 * left. */
		if ((transfers->error != -EOPNOTSUPP && transfers->error != -ENOENT) ||
		    visit->link.netns)
			return done;
	}

	int64_t start = clock_boot();

	ethtool_read_page(visit->kernel, visit->link.ifindex, transfers);
	visit->held_us += clock_boot() - start;
	return 1;
}

static int bus_operate(void *context, enum operation operation, struct image *reply)
{
	struct visit *visit = context;

	if (!worker_yield(visit->worker))
		return -EBUSY;
	return kmod_operate(visit->kernel, visit->kmod, operation, reply, &visit->held_us);
}

static int bus_ask_lane(void *context, bool remote, unsigned lane, struct image *reply)
{
	struct visit *visit = context;

	if (!worker_yield(visit->worker))
		return -EBUSY;
	return kmod_ask_lane(visit->kernel, visit->kmod, remote, lane, reply, &visit->held_us);
}

static void poll_optic(struct visit *visit, const struct optic_user *user, struct reading *reading)
{
	bool may_write = visit->settings.module_commands && visit->kmod.id;
	struct bus bus = { .read = bus_read,
			   .operate = may_write ? bus_operate : NULL,
			   .ask_lane = may_write ? bus_ask_lane : NULL,
			   .context = visit };
	struct followed_optic *optic = user->optic;

	optic->reader.spare_flags = visit->settings.module_reads == READS_NO_FLAGS;
	optic->reader.in_band_interval_us = visit->in_band_interval_us;
	optic->error =
		reader_poll(&optic->reader, &bus, visit->started_us, user->any_link_up, reading);
	visit->optic_failed = optic->error < 0;
	if (!visit->optic_failed)
		visit->in_band = in_band_take(&optic->reader.in_band);

	optic->polled_us = user->shared ? visit->started_us : 0;
	if (user->shared) {
		optic->reading = optic->reading ?: must_calloc(1, sizeof(*reading));
		*optic->reading = *reading;
	}
}

/* A snapshot reads what a sample reads, and spares what the configuration spares. */
static void plan_snapshots(const struct visit *visit, struct optic_user *user)
{
	const struct reader *reader = &user->optic->reader;
	struct plan plan = {};

	if (!visit->kmod.id || (reader->state == READER_SILENT && user->snapshot_plan))
		return;
	if (reader->state == READER_OK && visit->settings.module_reads != READS_OFF)
		reader_plan_snapshot(reader, &plan);

	/* A function has snapshots only by a plan of ours. */
	bool custom = plan.count || user->no_cable || visit->link.role != ROLE_PORT ||
		      visit->settings.module_reads != READS_ALL ||
		      reader->state == READER_UNSUPPORTED;
	uint64_t hash = hash_bytes(0, plan.ranges, plan.count * sizeof(plan.ranges[0])) + custom +
			((uint64_t)visit->kmod.family << 48) + ((uint64_t)visit->kmod.id << 1);

	if (hash != user->snapshot_plan &&
	    kmod_set_snapshot(visit->kernel, visit->kmod, custom ? &plan : NULL) == 0)
		user->snapshot_plan = hash;
}

static void prepare(struct visit *visit, void *state)
{
	struct optic_user *user = state;

	user->optic = states_get(&visit->optic->states, &followed_type);
	user->shared = port_shares_optic(visit->turn.port);
	user->no_cable = visit->turn.port->no_cable;
	user->any_link_up = false;
	ARRAY_EACH(port, visit->optic->ports)
		user->any_link_up |= (*port)->link.up;
}

static void read_or_reuse(struct visit *visit, void *state, struct partial *partial)
{
	struct optic_user *user = state;
	struct followed_optic *optic = user->optic;
	bool wanted = visit->settings.module_reads != READS_OFF;

	if (visit->refresh)
		reader_wake(&optic->reader);
	user->reused = wanted && optic->polled_us && optic->polled_us >= visit->turn.reuse_since_us;
	user->polled = wanted && !user->reused && visit->turn.within_budget && !visit->detached &&
		       reader_is_due(&optic->reader, visit->started_us);
	if (user->reused)
		partial->reading = *optic->reading;
	if (user->polled)
		poll_optic(visit, user, &partial->reading);
	plan_snapshots(visit, user);
}

/* Peaks come only with each freeze, and a histogram only now and then, so those stand. */
static bool is_in_every_poll(enum metric metric)
{
	return metric != METRIC_MEDIA_BER_MAX && metric != METRIC_HOST_BER_MAX &&
	       !metric_is_counter(metric);
}

static void take_reading(struct visit *visit, struct optic_user *user, struct reading *reading)
{
	const struct image *image = &user->optic->reader.image;
	struct optic_reads *reads = &user->reads;
	double interval = (double)(visit->started_us - reads->last_us);

	if (reads->last_us)
		reads->interval_us +=
			(interval - reads->interval_us) / (reads->interval_us ? 4 : 1);
	reads->last_us = visit->started_us;
	image_copy(&visit->optic->image, image);
	if (visit->turn.for_snapshot) {
		image_copy(&visit->evidence.image, image);
		return;
	}
	if (user->polled)
		snapshot_on_sample(visit->turn.port, reading, visit->finished_us);
	snapshot_add_missed(visit->turn.port, reading);
}

static void identify(struct followed_optic *optic)
{
	uint64_t fingerprint = reader_fingerprint(&optic->reader);

	if (fingerprint == optic->described)
		return;
	optic->described = fingerprint;
	json_decref(optic->warnings);
	optic->warnings = must(json_array());

	CLEANUP(json_decref) json_t *module = reader_describe(&optic->reader, optic->warnings);

	codec_free(&transceiver_schema, optic->module);
	optic->module = codec_from_json(&transceiver_schema, module);
}

static const char *commands_obstacle(const struct visit *visit, const struct reader *reader)
{
	if (!visit->settings.module_commands)
		return "module_commands is off";
	if (!visit->kmod.id)
		return "zeroflap.ko is not loaded";
	return reader->commands.cannot_write ? "this driver or kernel cannot write to the module"
					     : NULL;
}

static void finish(struct visit *visit, void *state, struct partial *partial)
{
	struct optic_user *user = state;
	struct followed_optic *optic = user->optic;

	if (user->polled || user->reused) {
		visit->evidence.error = optic->error;
		partial->outdates = optic->error < 0 ? metric_is_from_optic : is_in_every_poll;
		if (optic->error >= 0)
			take_reading(visit, user, &partial->reading);
	}
	user->reads.commands_obstacle = commands_obstacle(visit, &optic->reader);
	identify(optic);
	if (!optic->module)
		image_clear(&visit->optic->image);
}

static void describe(const struct visit *visit, const void *state, struct port_record *facts)
{
	const struct followed_optic *optic = ((const struct optic_user *)state)->optic;

	facts->module = optic->module;
	facts->module_note = visit->settings.module_reads == READS_OFF
				     ? "reading the module is turned off"
				     : optic->reader.note;
	facts->warnings = json_array_size(optic->warnings) ? optic->warnings : NULL;
}

const struct sample_source optic_source = {
	.name = "optic",
	.needs = PORT_READS_OPTIC,
	.in_snapshots = true,
	.state.size = sizeof(struct optic_user),
	.counter_bits = 64,
	.prepare = prepare,
	.read = read_or_reuse,
	.finish = finish,
	.describe = describe,
};
