/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's loop, workers, recorder and ports, over a store that is only memory. */
#pragma once

#include "ports/absence.h"
#include "ports/presence.h"
#include "support.h"

static struct daemon_rig {
	struct config config;
	struct loop loop;
	struct worker *kernel_worker, *store_worker;
	struct ports ports;
	struct origin host;

	json_t *ledger;		    /* the stored keys, which outlast a restart */
	struct record_list records; /* the stored ones that the engine did not derive */
} rig;

static inline void rig_commit(void *job, void *unused)
{
	struct commit *commit = job;
	const char *key;
	json_t *value;

	json_object_foreach(commit->state, key, value)
		if (json_is_null(value))
			json_object_del(rig.ledger, key);
		else
			json_put(rig.ledger, key, json_deep_copy(value));
}

static inline void rig_keep(void *context, const struct record *record)
{
	if (!record_is_derived(record))
		record_list_add(&rig.records, record_copy(record));
}

/* One turn of the loop, or a millisecond without one. */
static inline void rig_step(void)
{
	recorder_flush(rig.ports.recorder);
	assert_true(sd_event_run(rig.loop.event, MILLISECOND) >= 0);
}

#define RUN_UNTIL(condition)                                                                       \
	for (int64_t end_ = clock_boot() + MINUTE; !(condition); rig_step())                       \
	assert_true(clock_boot() < end_)

static inline void rig_set_flag(void *flag)
{
	*(bool *)flag = true;
}

/* Until all that was submitted is stored. */
static inline void rig_settle(void)
{
	bool stored = false;

	recorder_then(rig.ports.recorder, rig_set_flag, &stored);
	RUN_UNTIL(stored);
}

/* A run of the daemon, which finds the keys that the last one stored. */
static inline void rig_start(job_run_fn commit)
{
	static const char *const every_port[] = { "*", NULL };

	rig.loop = (struct loop){};
	assert_true(sd_event_new(&rig.loop.event) >= 0);
	assert_int_equal(worker_start(&rig.loop, "kernel", NULL, &rig.kernel_worker), 0);
	assert_int_equal(worker_start(&rig.loop, "store", NULL, &rig.store_worker), 0);
	rig.ports = (struct ports){ .config = &rig.config, .patterns = every_port };
	rig.ports.recorder = recorder_new(&rig.loop, rig.store_worker, commit, &rig.config.policy,
					  &rig.host, json_deep_copy(rig.ledger), 0);
	recorder_subscribe(rig.ports.recorder, rig_keep, NULL);
}

/* The parts that a test has made are to be freed after this, and before the next. */
static inline void rig_stop_workers(void)
{
	rig.loop.stopping = true;
	worker_stop(TAKE(rig.kernel_worker));
	recorder_flush(rig.ports.recorder);
	worker_stop(TAKE(rig.store_worker));
}

static inline void rig_stop(void)
{
	ports_clear(&rig.ports);
	recorder_free(rig.ports.recorder);
	ARRAY_CLEAR(rig.loop.hooks);
	sd_event_unref(rig.loop.event);
	record_list_clear(&rig.records);
}

/* A host on which the daemon has never run. */
static inline void rig_install(void)
{
	json_decref(rig.ledger);
	rig = (struct daemon_rig){ .config = config_default(),
				   .host = { .host = "host", .boot_id = "boot" },
				   .ledger = must(json_object()) };
}

/* A network device that is up. */
static inline struct link_info rig_link(uint32_t ifindex)
{
	struct link_info link = { .bus = "pci",
				  .ifindex = ifindex,
				  .mtu = 1500,
				  .admin_up = true,
				  .up = true,
				  .physical = true };

	TEXT_APPEND(link.name, "eth%u", ifindex);
	TEXT_APPEND(link.device, "0000:%02x:00.0", ifindex);
	return link;
}

/* The latest stored record of that type, or NULL. */
static inline const struct record *rig_last(enum record_type type)
{
	for (size_t i = rig.records.count; i--;)
		if (rig.records.items[i]->type == type)
			return rig.records.items[i];
	return NULL;
}
