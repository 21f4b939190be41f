/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The watched ports. Everybody may read what a port is, and only this folder changes it. What a
 * part of the daemon keeps about a port is its own: see port_state(). */
#pragma once

#include "config/config.h"
#include "core/recorder.h"
#include "ports/kind.h"
#include "ports/optic.h"
#include "ports/stall.h"

#define MAX_PORTS 2048

struct port {
	struct origin origin;
	char first_name[PORT_NAME_SIZE]; /* under which it was selected */
	char first_rdma[PORT_NAME_SIZE]; /* the RDMA port over it, if it was selected by that */
	char parent_id[PORT_ID_SIZE];	 /* of a split's child; empty otherwise */
	struct link_info link;		 /* as far as records have told it */
	bool present;
	bool is_new;	 /* no earlier run has left anything of it */
	bool has_events; /* it is polled, but its source also hears its edges */
	bool no_cable;	 /* only a pattern selects it */
	struct absence {
		int64_t since_us;
		bool missing;	/* nothing explains that it is gone */
		bool elsewhere; /* in another namespace, where it may fail unseen */
		bool accepted;	/* it was missing, and has been dismissed or replaced */
	} absence;		/* zero while it is present */
	unsigned arrivals;	/* rises each time that a device becomes this port */
	unsigned link_changes;	/* rises then too, and as its link comes up or is reconfigured */

	struct port_record facts; /* what the sources have told of its NIC and optic */
	bool has_facts;		  /* they have, since its device arrived */
	struct optic *optic;
	struct lane_share share;

	struct ports *ports;
	struct map_entry *entry;
	struct states states;
	unsigned holds; /* by jobs and commands under way, which keep it from being forgotten */
};

struct ports {
	struct recorder *recorder;
	const struct config *config;
	const char *const *patterns; /* of the ports to watch; ends with NULL */
	/* Asks for the evidence of a down that the kernel module does not capture. */
	void (*want_snapshot)(void *context, struct port *port);
	void *context;

	struct map by_id, optics;
	struct map changing;	 /* by port id: until when its downs are our doing */
	uint16_t kmod_family;	 /* 0 while the kernel module is not in use */
	char series_release[65]; /* the kernel's, if it seems to have our series for ethtool */
	int64_t catching_up_us;	 /* while old events are being applied, when that began */
	struct stall stall;
};

static inline struct port *port_of_entry(const struct map_entry *entry)
{
	return entry ? entry->value : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared here */
#define PORTS_EACH(each, ports)                                                                    \
	for (struct port *each = port_of_entry((ports)->by_id.first); each;                        \
	     each = port_of_entry(each->entry->next))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Record something about the port, at a boot time. The initializers are those of RECORD_NEW(). */
#define PORT_SUBMIT(of, type, boot_us, ...)                                                        \
	recorder_submit((of)->ports->recorder,                                                     \
			RECORD_NEW(type, &(of)->origin, clock_moment(boot_us), __VA_ARGS__))

/* NULL if MAX_PORTS are in use. Otherwise an absent port may be forgotten to make room. */
struct port *port_add(struct ports *ports, const char *id, const char *parent_id);
/* Free it, and all that the parts of the daemon keep about it. */
void port_drop(struct port *port);
void ports_clear(struct ports *ports);

struct port *port_by_id(const struct ports *ports, const char *id);
/* By id, or else by name, or else by the name of its RDMA port or device. A name that several
 * namespaces use finds the one in ours. */
struct port *port_by_name(const struct ports *ports, const char *name);
/* The present port that this device is, by the kernel's numbers for it. */
struct port *port_by_link(const struct ports *ports, const struct link_info *link);

/* Whether the patterns select a port with that name, which may be NULL. */
bool ports_select_name(const struct ports *ports, const char *name);
/* Whether one of them is the very name of that RDMA port or its device. It may be NULL too. */
bool ports_select_rdma(const struct ports *ports, const char *rdma);

/* The caller's own struct for this port. */
void *port_state(const struct port *port, const struct state_type *type);
/* Whether it has a network device in our namespace, as most actions need. */
bool port_has_netdev_here(const struct port *port);
/* The child of a split also takes the sections that name its parent. */
struct port_config port_settings(const struct port *port);

/* From now on the port has that share of the optic with that id. */
void port_use_optic(struct port *port, const char *optic_id, struct lane_share share);
/* Whether another port that is present uses its optic too. */
bool port_shares_optic(const struct port *port);

/* While we change a port, its downs and its children's are planned. */
void port_set_changing(struct ports *ports, const char *id, bool changing);
bool port_is_changing(const struct port *port, int64_t boot_us);
