#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Make each target's seeds, and a dictionary, in the folder $1/seeds; $1 has the programs.
set -euo pipefail

top=$(cd "$(dirname "$0")/../.." && pwd)
programs=$(realpath "$1")
rm -rf "$programs/seeds"
mkdir -p "$programs"/seeds/{memory,dump,capture,joblog,records,ring,config,varlink}
cd "$programs/seeds"

trace() {
	printf '%s\n' 'start 2026-03-01T10:00:00Z' 'duration 8min' 'interval 1min' 'far yes' \
		'cable eth0 sw0 optic=dr4' "$@" | "$programs/zfsim" trace -
}
trace | grep '"type":"sample"' >samples
"$programs/tests/fuzz/seeds" <samples
od -A x -t x1z dump/dr4.bin >dump/od
head -n 1 samples | iconv -t UTF-16 >dump/utf-16
/usr/bin/python3 -B "$top/tests/cli/printed.py" capture
cat capture/form-0 dump/od dump/od >capture/mixed
/usr/bin/python3 -B "$top/tests/fleet/job_logs.py" joblog
for step in {10..39}; do
	echo "2026-03-01 10:00:$step;$step;$((step / 25 + 1)),5 s" >>joblog/table
	printf '{"metadata":{"dump_timestamp_us":17723592%d000000},"coll_perf":{%s}}\n' "$step" \
		"\"coll_exec_time_us\":$((step / 25 + 1))" >>joblog/inspector
done

for cause in dirty-connector laser-damage firmware-fault far-shutdown; do
	trace "at 3min fail eth0 cause=$cause for=2min" >"records/$cause"
done
record() {
	echo "{\"type\":\"$1\",\"time\":\"2026-03-01T10:0$2:00Z\",\"port\":\"${4:-eth0}\",$3}"
}
{
	record port 0 '"link":"up","speed_mbps":800000,"module":{"media_lane_count":4}'
	record action 0 '"id":"a","action":"degrade","result":"requested","rule":"flapping"'
	record incident 0 '"id":"i","since":"2026-03-01T10:00:00Z","flaps":2,"lanes":[3]'
	echo
	record guard 1 '"default_route":false,"rdma_queue_pairs":0'
	record outcome 1 '"id":"a","result":"done","children":[{"port":"eth0s0","lanes":[1]}]'
	record port 1 '"link":"up","parent":"eth0","split":4,"media_lanes":[1]' eth0s0
	record command 2 '"id":"b","command":"verify","for_s":60'
	record link-down 3 '"timing":"counter","count":3,"since":"2026-03-01T10:02:00Z"'
	record link-up 4 '"timing":"edge","down_ms":212.4'
	record far-end 5 '"far":{"source":"pasted","age_s":1,"metrics":{"rx_power_mw":[0.1]}}'
	record command 6 '"id":"c","command":"maintenance","until":"2026-03-01T10:07:00Z"'
	record command 7 '"id":"d","command":"restore"'
	record gap 8 '"since":"2026-03-01T10:07:00Z"'
} >records/commands

sed -E 's/^# (\[|[a-z_]+ = )/\1/' "$top/contrib/zeroflapd.conf" >config/defaults
for when in 'penalty >= 3000' 'down >= 5s' 'health >= warning' 'verdict = optic, dirty-connector' \
	'rx_power_mw < -6 dBm'; do
	printf '[port:eth*]\nfar_end_hook = /bin/true x\n[rule:r]\nwhen = %s\naction = drain\n' \
		"$when" >"config/${when%% *}"
done

call() {
	printf '{"method":"io.zeroflap.Host.%s","more":true,"parameters":{%s}}\0' "$1" "${2:-}" \
		>"varlink/$1"
}
port='"port":"fuzz0"' span='"since":"2026-03-01T10:00:00Z","until":"2026-03-02T10:00:00Z"'
call Status
call Policy
call Optics '"serial":"A"'
call Show "$port,\"at\":\"2026-03-01T10:05:00Z\""
call Dump "$port"
call Records "$span,\"kinds\":[\"events\",\"minutes\"],\"after\":1"
call Series "$port,$span,\"metrics\":[\"rx_power_mw\"],\"steps\":10"
call Incident '"id":"i"'
call Incidents "$port,$span,\"last\":2"
call Review "$span"
call Monitor "$port,\"samples\":true,\"after\":1"
call Restore "$port"
call Degrade "$port,\"lanes\":[3],\"force\":true"
call Maintenance "$port,$span,\"reason\":\"cleaning\""
call Verify "$port,\"for_s\":1"
call FarEnd "$port,\"reading\":{\"metrics\":{\"rx_power_mw\":[0.1,null]},\"flags\":{}}"
call Import "\"records\":[$({ grep . records/commands && head -n 1 samples; } |
	sed s/eth0/fuzz0/ | paste -s -d ,)]"

# The short words that the sources quote are the keys and values worth trying.
grep -rhoE '"[a-z][a-z0-9_-]{1,30}"' "$top/lib" "$top/daemon" | sort -u >dictionary
printf '"%s"\n' 1e308 -1 9007199254740991 9223372036854775807 null 9999-12-31 1970-01-01 \
	>>dictionary
