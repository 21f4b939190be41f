#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# A far_end_hook for a Linux switch or host whose driver splits ports while it runs, as mlxsw does.
# It runs at the far end, and needs jq, ethtool and iproute2 there:
#
#   far_end_hook = /usr/bin/ssh -F /etc/zeroflap/ssh_config leaf1 far-end-devlink.sh swp7 bond7
#
# PORT is the far port's name when it is whole; its children must be called PORTs0, PORTs1, ...
# BOND, if given, takes the links that are to be used. It must have an address of its own.
# Running it twice does no harm, as zeroflapd requires.
set -eu
port=${1:?usage: far-end-devlink.sh PORT [BOND]}
bond=${2:-}

request=$(jq -r '[.way, .autoneg // false, .mtu, .speed_mbps, .host_lane_count, .children[]?.admin] | join(" ")')
read -r way autoneg mtu speed lanes states <<END
$request
END

reshape() {
	devlink port "$@"
	[ ! -e /run/udev/control ] || udevadm settle
}

use() {
	ip link set dev "$1" down mtu "$mtu"
	[ -z "$bond" ] || ip link set dev "$1" master "$bond"
	ip link set dev "$1" up
}

if [ "$way" = slower-link ]; then
	[ "$autoneg" = false ] || exec ethtool -s "$port" autoneg on
	exec ethtool -s "$port" autoneg off speed "$speed" lanes "$lanes" duplex full
fi

# shellcheck disable=SC2086 # one word for each child
set -- $states
found=0
while [ -e "/sys/class/net/${port}s$found" ]; do
	found=$((found + 1))
done
if [ $found -ne $# ]; then
	[ $found -eq 0 ] || reshape unsplit "${port}s0"
	[ $# -eq 0 ] || reshape split "$port" count $#
fi

[ $# -gt 0 ] || use "$port"
child=0
for state; do
	[ "$state" = down ] || use "${port}s$child"
	child=$((child + 1))
done
