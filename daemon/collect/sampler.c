// SPDX-License-Identifier: GPL-2.0-or-later
#include "collect/sampler.h"

#include "base/hash.h"
#include "clock.h"

void sampler_clear(struct sampler *sampler)
{
	nic_clear(&sampler->nic);
	reader_clear(&sampler->reader);
	totals_clear(&sampler->optic_totals);
}

void sample_free(struct sample *sample)
{
	image_clear(&sample->evidence.image);
	json_decref(sample->nic_facts);
	json_decref(sample->optic_facts);
	in_band_news_clear(&sample->in_band);
	free(sample);
}

static size_t bus_read(void *context, struct transfer *transfers, size_t count)
{
	struct sample *sample = context;
	struct manager *manager = sample->job.manager;

	/* However slow the module is, an action waits for no more than one read. */
	if (!worker_yield(manager->kernel_worker)) {
		transfers->error = -ETIMEDOUT;
		return 1;
	}
	if (sample->module.id) {
		size_t done = module_read(manager->kernel, sample->module, transfers, count,
					  &sample->held_us);

		/* The core reaches some cages that the module does not, and it may just have left.
		 */
		if ((transfers->error != -EOPNOTSUPP && transfers->error != -ENOENT) ||
		    sample->link.netns)
			return done;
	}

	int64_t start = clock_boot();

	ethtool_read_page(manager->kernel, sample->link.ifindex, transfers);
	sample->held_us += clock_boot() - start;
	return 1;
}

static int bus_operate(void *context, enum operation operation, struct image *reply)
{
	struct sample *sample = context;
	struct manager *manager = sample->job.manager;

	if (!worker_yield(manager->kernel_worker))
		return -EBUSY;
	return module_operate(manager->kernel, sample->module, operation, reply, &sample->held_us);
}

static int bus_ask_lane(void *context, bool remote, unsigned lane, struct image *reply)
{
	struct sample *sample = context;
	struct manager *manager = sample->job.manager;

	if (!worker_yield(manager->kernel_worker))
		return -EBUSY;
	return module_ask_lane(manager->kernel, sample->module, remote, lane, reply,
			       &sample->held_us);
}

static void poll_optic(struct sample *sample)
{
	bool may_write = sample->settings.module_commands && sample->module.id;
	struct bus bus = { .read = bus_read,
			   .operate = may_write ? bus_operate : NULL,
			   .ask_lane = may_write ? bus_ask_lane : NULL,
			   .context = sample };
	struct sampler *optic = sample->optic;
	struct reading *reading = &optic->optic_reading;

	*reading = (struct reading){};
	optic->reader.spare_flags = sample->settings.module_reads == READS_NO_FLAGS;
	optic->reader.in_band_interval_us = sample->in_band_interval_us;
	optic->optic_polled_us = sample->started_us;
	optic->optic_error =
		reader_poll(&optic->reader, &bus, sample->started_us, sample->any_link_up, reading);
	if (optic->optic_error < 0)
		return;

	sample->in_band = in_band_take(&optic->reader.in_band);
	/* Both count the same codewords, but not from the same start. */
	if (sample->sampler->nic.has_histogram)
		reading->length[METRIC_FEC_BINS] = 0;
	totals_apply(&optic->optic_totals, reading);
}

static void read_optic(struct sample *sample)
{
	struct sampler *optic = sample->optic;

	sample->optic_reused = optic->optic_polled_us >= sample->reuse_since_us;
	if (!sample->optic_reused) {
		if (!sample->read_optic || !reader_is_due(&optic->reader, sample->started_us))
			return;
		poll_optic(sample);
	}
	sample->evidence.error = optic->optic_error;
	sample->optic_failed = optic->optic_error < 0;
	sample->optic_read = !sample->optic_failed;
	if (sample->optic_failed)
		return;
	reading_overlay(&sample->reading, &optic->optic_reading);
	image_copy(&sample->evidence.image, &optic->reader.image);
}

static void describe_optic(struct sample *sample)
{
	struct sampler *sampler = sample->sampler;
	bool off = sample->settings.module_reads == READS_OFF;
	uint64_t fingerprint = reader_fingerprint(&sample->optic->reader) + off;

	if (fingerprint == sampler->described)
		return;
	sampler->described = fingerprint;

	CLEANUP(json_decref) json_t *warnings = must(json_array());

	sample->optic_facts = must(json_object());
	json_put(sample->optic_facts, "module", reader_describe(&sample->optic->reader, warnings));
	json_put_text(sample->optic_facts, "module_note",
		      off ? "reading the module is turned off"
			  : sample->optic->reader.note.message);
	if (json_array_size(warnings))
		json_put(sample->optic_facts, "warnings", TAKE(warnings));
}

/* A snapshot reads what a sample reads, and spares what the configuration spares. */
static void plan_snapshots(struct sample *sample)
{
	struct sampler *sampler = sample->sampler;
	const struct reader *reader = &sample->optic->reader;
	struct plan plan = {};

	if (!sample->module.id || (reader->state == READER_SILENT && sampler->snapshot_plan))
		return;
	if (reader->state == READER_OK && sample->settings.module_reads != READS_OFF)
		reader_plan_snapshot(reader, &plan);

	bool custom = plan.count || sample->settings.module_reads != READS_ALL ||
		      reader->state == READER_UNSUPPORTED;
	uint64_t hash = hash_bytes(0, plan.ranges, plan.count * sizeof(plan.ranges[0])) + custom +
			((uint64_t)sample->module.family << 48) +
			((uint64_t)sample->module.id << 1);

	if (hash != sampler->snapshot_plan &&
	    module_set_snapshot(sample->job.manager->kernel, sample->module,
				custom ? &plan : NULL) == 0)
		sampler->snapshot_plan = hash;
}

static const char *commands_obstacle(const struct sample *sample)
{
	if (!sample->settings.module_commands)
		return "module_commands is off";
	if (!sample->module.id)
		return "zeroflap.ko is not loaded";
	return sample->optic->reader.commands.cannot_write
		       ? "this driver or kernel cannot write to the module"
		       : NULL;
}

void sample_run(struct job *job)
{
	struct sample *sample = (struct sample *)job;
	struct sampler *sampler = sample->sampler;
	struct kernel *kernel = job->manager->kernel;

	sample->started_us = clock_boot();
	if (sample->for_snapshot)
		(void)ethtool_read_state(kernel, sample->link.ifindex, &sample->evidence);
	else
		nic_read(&sampler->nic, kernel, &sample->link, sample->refresh, &sample->reading);
	if (sample->refresh)
		reader_wake(&sample->optic->reader);
	if (sample->settings.module_reads != READS_OFF)
		read_optic(sample);

	sample->nic_facts = nic_describe(&sampler->nic);
	sample->commands_obstacle = commands_obstacle(sample);
	describe_optic(sample);
	plan_snapshots(sample);
	sample->finished_us = clock_boot();
}
