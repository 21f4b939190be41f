/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Optics that talk to each other: sweeps over the lanes of the far end and of this one. */
#pragma once

#include "model/reading.h"
#include "optics/bus.h"

#define IN_BAND_SERIAL_SIZE 68

/* Since a time that the module does not tell. */
struct extremes {
	double min_mw, max_mw;
};

/* One answer, whatever its format. NAN is unknown. */
struct lane_telemetry {
	char serial[IN_BAND_SERIAL_SIZE];
	double temperature_c, voltage_v, snr_db, ltp_db;
	struct extremes rx, tx;
	bool has_mpi, mpi;
	json_t *raw; /* the fields that are no metric */
};

/* What finished sweeps have found. Each may be absent. */
struct in_band_news {
	json_t *far;		/* {"module", "metrics", "flags", "raw"} */
	int64_t read_us;	/* when its first lane was asked */
	const char *far_silent; /* why there is no `far` */
	json_t *local;		/* the like of "raw", for this end */
};

/* For one insertion. Starts zeroed. */
struct in_band {
	bool sweeping, remote;
	unsigned lane;
	int64_t started_us, rest_until_us;
	struct reading reading; /* of the sweep so far, as is: */
	json_t *raw;

	char serials[READ_LANES][IN_BAND_SERIAL_SIZE];
	struct extremes last_rx[READ_LANES], last_tx[READ_LANES];
	struct in_band_news news;
};

void in_band_clear(struct in_band *in_band);

/* Ask a few lanes if a sweep is due or under way. `reading` is this end's sample, and gains the
 * MPI flag as a sweep ends. */
void in_band_run(struct in_band *in_band, const struct bus *bus, const struct image *image,
		 int64_t now_us, int64_t interval_us, struct reading *reading);

struct in_band_news in_band_take(struct in_band *in_band);
void in_band_news_clear(struct in_band_news *news);
