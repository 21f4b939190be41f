// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text.h"
#include "modes.h"

static const char usage[] =
	"Usage: zfsim run SCENARIO     be the firmware of zfsim.ko, in the lab's guest\n"
	"       zfsim trace SCENARIO   print the scenario's records, with no guest\n"
	"       zfsim COMMAND          tell the running zfsim:\n"
	"\n"
	"  flap PORT [lane=N] [for=20ms] [count=1] [every=1s] [worse=FACTOR]\n"
	"  cut PORT [lane=N]\n"
	"  mend PORT [lane=N]\n"
	"  loss PORT db=X [lane=N] [over=TIME] [inside]\n"
	"  dip PORT [db=3] [lane=N] [for=1s] [count=1] [every=1s]\n"
	"  pause PORT rate=FRAMES/S [for=1s] [count=1] [every=1s]\n"
	"  set PORT [temperature=C] [over=TIME] [rx=DBM] [tx=DBM] [bias=MA] [snr=DB] [lane=N]\n"
	"           [ber=X] [usual-ber=X] [load=0..1] [crc=N] [lost=N] [pauses=N]\n"
	"           [firmware=MAJOR] [low-power=0|1] [ocp=VERSION]\n"
	"  reset PORT                  zero the counters\n"
	"  plug PORT [optic=dr8|dr4|dr16|plain|credo|credo-dr4|none|FILE] [serial=TEXT]\n"
	"  swap PORT [for=2min]        pull the optic, and then plug in a new one like it\n"
	"  fault PORT [hang] [busy] [delay=TIME] [khz=N] [short=BYTES [page=N]]\n"
	"             [refuse=PAGE] [alias=PAGE] [no-freeze]\n"
	"  fail PORT cause=NAME [lane=N [lanes=COUNT]] [severity=1] [over=TIME] [for=TIME]\n"
	"            [worse=FACTOR] [form=loss|noise|hidden]\n"
	"  repair PORT                 undo every failure of its cable\n"
	"  repair PORT did=STEP [for=2min]     a step of \"zfctl repair\", which may not cure\n"
	"  stats PORT                  what its module was asked\n"
	"  wait                        until all commands have run\n"
	"\n"
	"A scenario has those commands, each after \"at TIME\" if it is to wait, and its cables:\n"
	"\n"
	"  cable PORT FAR-PORT [optic=dr8] [driver=full] [usual-ber=X] [resilient] [twin]\n"
	"\n"
	"A trace also has the optics dac, dac4, aec, aoc, lpo, fr4, cwdm4 and lr, the setting\n"
	"\"mutes\" on a cable's line, and these:\n"
	"\n"
	"  mode PORT [speed=GB/S] [lanes=COUNT] [fec=none|rs528|rs544]     or on the cable's line\n"
	"  pcie PORT [width=16] [speed=64] [slot-width=16] [slot-speed=64]\n"
	"  vanish PORT [for=TIME]      its NIC falls off the bus\n"
	"  reboot [for=5min]           the host restarts\n"
	"  maintenance PORT [for=1h], verify PORT [for=10min], restore PORT     as with zfctl\n"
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
