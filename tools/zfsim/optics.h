/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What can be plugged into a cage. */
#pragma once

#include "model/codes.h"
#include "model/metric.h"

enum optic_kind {
	OPTIC_NONE,
	OPTIC_DR8,   /* 8x100G, with VDM and CDB */
	OPTIC_DR4,   /* 4x200G, with VDM and CDB */
	OPTIC_DR16,  /* two banks of DR8 */
	OPTIC_PLAIN, /* a DR8 with neither, whose SNR is on page 14h */
	OPTIC_FR4,   /* four wavelengths in one fiber */
	OPTIC_LPO,
	OPTIC_AOC,
	OPTIC_DAC,
	OPTIC_DAC4,
	OPTIC_AEC,
	OPTIC_CWDM4,
	OPTIC_LR,
	OPTIC_DUMP, /* a file's bytes, which never change */
};

struct optic_model {
	const char *name, *part, *standard;
	enum medium medium;
	unsigned lanes, gbps;
	const char *host, *media; /* of its application; NULL where its standard has none */
	bool has_vdm;
	bool is_wdm;	    /* all lanes of a direction share one fiber */
	bool is_nrz;	    /* and so has no DSP that could tell its SNR */
	bool only_in_trace; /* its registers are not emulated */
};

extern const struct optic_model optic_models[OPTIC_DUMP + 1];

/* OPTIC_DUMP if it is no model's name. */
enum optic_kind optic_by_name(const char *name);

static inline bool is_optical(enum medium medium)
{
	return medium == MEDIUM_OPTIC || medium == MEDIUM_LPO || medium == MEDIUM_AOC;
}
