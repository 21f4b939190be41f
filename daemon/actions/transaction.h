/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One port's degrade, from the request until it is whole again: what is stored, and what hooks and
 * the engine are told. */
#pragma once

#include "actions/apply.h"
#include "actions/executor.h"

#define TRANSACTION_KEY_PREFIX "degrade "

/* A degrade, a restore and the rollback of either all take these steps, in this order. */
enum step {
	STEP_FAR_END,
	STEP_SWITCH,
	STEP_CONFIGURE,
	STEP_ADDRESSES,
	STEP_AWAIT_LINKS,
	STEP_HELD, /* degraded, and nothing is under way */
	STEP_COUNT
};

struct transaction {
	struct origin origin;
	char first_name[PORT_NAME_SIZE];
	char id[ACTION_ID_SIZE]; /* of the request */
	struct breakout breakout;
	struct saved_config saved;
	json_t *context; /* for hooks: the neighbour, addresses and routes from before */

	enum step step; /* the one to take next, or again */
	bool restoring, rolling_back;
	bool switched;	   /* this host's side may have changed since the request */
	bool half_back;	   /* a step of the rollback failed on this host's side */
	bool far_end_only; /* somebody else has made this host's side whole */
	bool unsettled;	   /* a rollback failed and left the link down, so it is tried again */
	bool has_children;
	bool by_rule;
	struct waivers waivers;
	uint32_t first_ifindex; /* at the request: while it stays, no device has been replaced */
	struct error why, rollback_trouble; /* empty if there is none */
};

/* Whether the steps lead to the degraded mode, and not to the whole port. */
static inline bool transaction_degrades(const struct transaction *txn)
{
	return txn->restoring == txn->rolling_back;
}

const char *transaction_step_name(const struct transaction *txn);

json_t *transaction_to_json(const struct transaction *txn);
bool transaction_from_json(json_t *object, struct transaction *txn);

/* Whether the links are what the steps lead to. If not, `error` says what is missing. */
bool transaction_has_arrived(const struct transaction *txn, const struct link_layout *layout,
			     struct error *error);

/* `layout` is NULL before the links exist. */
json_t *transaction_describe_for_hook(const struct transaction *txn,
				      const struct link_layout *layout);
/* Add the mode, capacity, children and fault domains to an outcome, which owns them. */
void transaction_describe_result(const struct transaction *txn, const struct link_layout *layout,
				 struct action_record *outcome);
