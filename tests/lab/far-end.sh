#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The far_end_hook of fabric.py: peer0 and its bond are in the namespace "far". Its device is not,
# so new ports appear here and must be moved.
set -eu
request=$(jq -r '[.mtu, .children[]?.admin] | join(" ")')
# shellcheck disable=SC2086
set -- $request
mtu=$1
shift

use() {
	[ ! -e "/sys/class/net/$1" ] || echo "link set $1 mtu $mtu netns far" >&3
	echo "link set $1 down"
	echo "link set $1 master bond0"
}

case $(devlink port show platform/zfsim.1/0) in
*split_group*) [ $# -gt 0 ] || devlink port unsplit platform/zfsim.1/0 ;;
*) [ $# -eq 0 ] || devlink port split platform/zfsim.1/0 count $# ;;
esac

{
	echo "link set bond0 address 02:00:00:00:00:02"
	[ $# -gt 0 ] || use peer0
	child=0
	for state; do
		[ "$state" = down ] || use "peer0s$child"
		child=$((child + 1))
	done
} >/tmp/far-end.there 3>/tmp/far-end.here
ip -batch /tmp/far-end.here
ip -n far -batch /tmp/far-end.there
