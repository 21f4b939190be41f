// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text.h"
#include "modes.h"

static const char usage[] =
	"Usage: zfsim run SCENARIO     be the firmware of zfsim.ko, in the lab's guest\n"
	"       zfsim trace SCENARIO   print the scenario's records, with no guest\n"
	"       zfsim COMMAND          tell the running zfsim:\n"
	"\n"
	"  flap PORT [lane=N] [for=20ms] [count=1] [every=1s]\n"
	"  cut PORT [lane=N]\n"
	"  mend PORT [lane=N]\n"
	"  loss PORT db=X [lane=N] [over=TIME]\n"
	"  set PORT [temperature=C] [over=TIME] [snr=DB] [lane=N] [ber=X] [crc=N] [lost=N]\n"
	"           [pauses=N] [firmware=MAJOR]\n"
	"  reset PORT                  zero the counters\n"
	"  plug PORT [optic=dr8|dr4|dr16|plain|credo|credo-dr4|none|FILE] [serial=TEXT]\n"
	"  fault PORT [hang] [busy] [delay=TIME] [khz=N] [short=BYTES [page=N]]\n"
	"             [refuse=PAGE] [alias=PAGE] [no-freeze]\n"
	"  fail PORT cause=NAME [lane=N [lanes=COUNT]] [severity=1] [over=TIME] [for=TIME]\n"
	"  repair PORT                 undo every failure of its cable\n"
	"  stats PORT                  what its module was asked\n"
	"  wait                        until all commands have run\n"
	"\n"
	"Example: zfsim flap sim0 lane=3 count=5\n";

int main(int argc, char **argv)
{
	bool runs = text_equal(argv[1], "run"), traces = text_equal(argv[1], "trace");
	bool help = text_equal(argv[argc - 1], "--help");
	struct error error;
	int r;

	if (help || argc < 2 || ((runs || traces) && argc != 3)) {
		fputs(usage, help ? stdout : stderr);
		return help ? EXIT_SUCCESS : 2;
	}
	r = runs     ? serve(argv[2], &error)
	    : traces ? trace(argv[2], &error)
		     : send_command(argv + 1, &error);
	if ((fflush(stdout) != 0 || ferror(stdout)) && r == 0)
		r = error_set(&error, -EIO, "cannot write the output: %m");
	if (r < 0)
		fprintf(stderr, "zfsim: %s\n", error.message);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
