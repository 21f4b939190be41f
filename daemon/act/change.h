/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One port's degrade, from the request until it is whole again: what is stored, and what hooks and
 * the engine are told. */
#pragma once

#include "act/reshape.h"
#include "manager.h"

#define CHANGE_KEY_PREFIX "degrade "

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

struct change {
	struct origin origin;
	char first_name[PORT_NAME_SIZE];
	char id[ACTION_ID_SIZE]; /* of the request */
	struct breakout breakout;
	struct setup setup;
	json_t *context; /* for hooks: the neighbour, addresses and routes from before */

	enum step step; /* the one to take next, or again */
	bool restoring, rolling_back;
	bool switched;	   /* this host's side may have changed since the request */
	bool half_back;	   /* a step of the rollback failed on this host's side */
	bool far_end_only; /* somebody else has made this host's side whole */
	bool unsettled;	   /* a rollback failed and left the link down, so it is tried again */
	bool has_children;
	bool by_rule, force, ignore_rdma; /* from the request */
	uint32_t first_ifindex; /* at the request: while it stays, no device has been replaced */
	struct error why, rollback_trouble; /* empty if there is none */
};

/* Whether the steps lead to the degraded mode, and not to the whole port. */
static inline bool change_degrades(const struct change *change)
{
	return change->restoring == change->rolling_back;
}

const char *change_step_name(const struct change *change);

json_t *change_to_json(const struct change *change);
bool change_from_json(const json_t *object, struct change *change);

/* Whether the links are what the steps lead to. If not, `error` says what is missing. */
bool change_has_arrived(const struct change *change, const struct shape *shape,
			struct error *error);

/* `shape` is NULL before the links exist. */
json_t *change_describe_for_hook(const struct change *change, const struct shape *shape);
/* Add the mode, capacity, children and fault domains to an outcome. */
void change_describe_result(const struct change *change, const struct shape *shape,
			    json_t *outcome);
