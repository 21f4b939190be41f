// SPDX-License-Identifier: GPL-2.0-or-later
#include "reload.h"

#include "actions/guard.h"
#include "base/text.h"
#include "config/priors_file.h"
#include "core/log.h"

struct reload {
	struct manager *manager;
	struct config config;
	json_t *priors;
	struct error error;
	int result;
};

int reload_read(const char *path, struct config *ret, json_t **ret_priors, struct error *error)
{
	*ret = config_default();

	int r = path ? config_load(ret, path, error)
		     : config_load_optional(ret, DEFAULT_CONFIG, error);

	return r < 0 ? r : priors_load(ret->priors, ret_priors, error);
}

static void reload_run(void *job, void *unused)
{
	struct reload *reload = job;

	reload->result = reload_read(reload->manager->options.config_path, &reload->config,
				     &reload->priors, &reload->error);
}

/* The store takes its limits when it is opened. */
static void keep_until_restart(const char *key, int64_t *wanted, int64_t running)
{
	if (*wanted != running)
		log_warning("the new %s applies only after a restart", key);
	*wanted = running;
}

static void reload_done(void *job)
{
	struct reload *reload = job;
	struct manager *manager = reload->manager;
	struct config *config = &reload->config;
	CLEANUP(json_decref) json_t *priors = reload->priors;

	if (manager->loop.stopping)
		return;
	if (reload->result < 0) {
		log_error("not reloaded, so the old rules stay: %s", reload->error.message);
		return;
	}
	keep_until_restart("ring_size", &config->ring_bytes, manager->config.ring_bytes);
	keep_until_restart("ledger_size", &config->ledger_bytes, manager->config.ledger_bytes);
	keep_until_restart("state_size", &config->state_bytes, manager->config.state_bytes);
	keep_until_restart("retention", &config->retention_us, manager->config.retention_us);

	manager->config = *config;
	engine_set_priors(manager->recorder->engine, priors);
	engine_set_policy(manager->recorder->engine, &manager->config.policy);
	guards_refresh(manager->guards);
	log_info("reloaded: %zu rule%s in %s mode", config->policy.rule_count,
		 text_plural((double)config->policy.rule_count),
		 config->policy.enforce ? "enforce" : "observe");
}

void reload_begin(struct manager *manager)
{
	struct reload *reload = must_calloc(1, sizeof(*reload));

	reload->manager = manager;
	worker_submit(manager->store_worker, reload_run, reload_done, reload);
}
