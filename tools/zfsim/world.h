/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The emulated world: cables, the optics at their ends, and the light between them. It is given
 * the time, so it runs the same behind the driver and in a trace. */
#pragma once

#include "base/error.h"
#include "model/contents.h"
#include "optics.h"
#include "registers.h"

#define DUMP_SIZE (257 * 128)
#define SIM_LANES 16
#define SIM_CAUSES 21

struct ramp {
	double from, to;
	int64_t start, end;
};

struct lane {
	/* How it was made. */
	double launch_dbm, path_loss_db, bias_ma, snr_ceiling_db, host_snr_db;
	/* What was done to it. Loss and cuts are in the fiber that arrives here. */
	struct ramp extra_loss_db;
	struct ramp reflection; /* the power of its beat noise, as a share of the signal's */
	struct ramp wear_db;	/* of the laser's efficiency */
	struct ramp host_loss_db;
	struct ramp inner_loss_db; /* between the optic's face and its photodiode */
	struct ramp coupling_db;   /* between its Tx monitor and the optic's face */
	/* Like `reflection`, the noise that its transmitter and its receiver add. */
	struct ramp tx_noise, rx_noise;
	double damage_db, wander_db, dip_db;
	unsigned cuts;
	double forced_snr_db; /* 0 if not */
	/* What it measures now. */
	double tx_mw, rx_mw, measured_bias_ma, snr_db, measured_host_snr_db;
};

/* How the module, or the driver in front of it, misbehaves. */
struct bus_fault {
	bool hang, busy, no_freeze;
	int64_t delay;
	int khz; /* of the I2C clock; 0 if bytes take no time */
	int short_length, short_page, refused_page, aliased_page; /* -1 if not */
};

/* A failure that has begun at an end. */
struct ailment {
	uint32_t lanes;
	uint32_t remedies;  /* a bit for each step that would cure it, if done from that end */
	struct end *victim; /* of a hidden one: the end whose NIC it upsets */
};

struct end {
	char name[16];
	struct end *peer;
	struct cable *cable;
	bool closed;
	bool vanished; /* its NIC is not on the bus */
	struct pcie_link pcie;

	enum optic_kind kind;
	bool in_band;	     /* it tells its partner what it measures */
	bool low_power;	     /* its host has not let it power up */
	uint8_t ocp_version; /* of the specification that it claims; 0 for none */
	char serial[17];
	uint8_t firmware[2], *dump;
	size_t dump_size;
	unsigned lane_count;
	struct lane lanes[SIM_LANES];
	struct ramp temperature_c, sag_v;
	double cool_c;		/* before it overheated; 0 if it has not */
	enum optic_kind pulled; /* the optic that was taken out */
	bool hung, resetting, off;
	bool silent; /* its host answers nobody */
	uint32_t slipped, host_slipped;
	struct ailment ailments[SIM_CAUSES];
	/* Bursts of errors that are too short for any monitor, and cost its NIC the alignment. */
	double upsets_per_second;
	bool upset;
	bool remote_fault; /* at the latest down, it received well and its peer did not */
	uint64_t pcie_errors;
	/* SNR that the receiver lacks: for good, and since its equaliser last trained. */
	double penalty_db, mistrained_db;
	double monitor_error_db; /* of its Rx power */
	double load;		 /* the share of the time in which frames arrive */
	double pauses_per_second;
	double measured_temperature_c, voltage_v, ber, forced_ber, host_ber;
	uint32_t los, lol, mpi, tx_fault, tx_los, tx_lol; /* by lane */
	bool firmware_fault;

	struct zfsim_counters counters;
	struct bus_fault fault;
	struct registers registers;
};

struct cable {
	struct end ends[2];
	enum zfsim_personality personality;
	enum medium medium;
	unsigned gbps;
	enum fec fec;
	unsigned narrowed_to; /* the lanes of its mode; 0 for all that the optics have */
	bool resilient;	      /* it stays up as long as half of its lanes work */
	bool twin;	      /* two links run on the halves of its optics */
	bool reconfigured;    /* it is down for a new mode */
	bool up;	      /* as one link, over all lanes */
	uint32_t lanes_up;    /* in both directions */
	uint32_t retraining;
	bool mutes; /* its NICs stop sending as they begin to retrain */
	unsigned downs;
	bool ailing;
	bool unplugged; /* a technician has its fiber in hand */
	int64_t down_at, retrained_at;
};

struct world {
	struct cable **cables;
	size_t cable_count;
	int64_t now;
	uint64_t random;
	double noise;	  /* 1 is the usual */
	double wander_db; /* the slow changes of a healthy link; 0 for none */
	double daily_swing_c;
	unsigned serials;
	/* Called when `lanes_up` has changed. */
	void (*on_wire)(struct world *world, size_t cable);
	void *context;
};

void world_clear(struct world *world);
struct cable *world_add_cable(struct world *world, const char *near, const char *far);
/* The name of a model, "credo", "credo-dr4", or the path of a binary dump. */
int world_plug(struct world *world, struct end *end, const char *optic, struct error *error);
/* A new optic of that kind. The faults of the old one go with it, and those of the path stay. */
void world_fit(struct world *world, struct end *end, enum optic_kind kind);
/* Take the link down until it has trained for a new mode. */
void world_retrain(struct world *world, struct cable *cable);

/* The lanes that its mode uses. The others are switched off at both ends. */
uint32_t end_lanes(const struct end *end);
void end_reset_counters(struct end *end);

/* Let time pass: count errors, and measure everything anew. */
void world_advance(struct world *world, int64_t now);
/* Measure one cable after something was done to it. */
void world_settle(struct world *world, size_t index);

double ramp_at(const struct ramp *ramp, int64_t now);
void ramp_to(struct ramp *ramp, double target, int64_t now, int64_t duration);
