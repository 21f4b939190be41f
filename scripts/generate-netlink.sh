#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Validate the netlink spec, and generate the uAPI header, policies and ops into folder $1.
set -euo pipefail

top=$(cd "$(dirname "$0")/.." && pwd)
out=${1:-$top}
tools=$("$top/scripts/kernel.sh" tools)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The generator looks for the schemas and a MAINTAINERS file above the spec.
spec=Documentation/netlink/specs/zeroflap.yaml
install -D "$top/$spec" "$work/$spec"
cp "$tools"/Documentation/netlink/*.yaml "$work/Documentation/netlink"
touch "$work/MAINTAINERS"
mkdir -p "$out/include/uapi/linux" "$out/kernel"

generate() {
	local file=$1
	shift
	/usr/bin/python3 "$tools/tools/net/ynl/pyynl/ynl_gen_c.py" --spec "$work/$spec" "$@" \
		-o "$out/$file"
}
generate include/uapi/linux/zeroflap.h --mode uapi --header
generate kernel/netlink_gen.h --mode kernel --header
generate kernel/netlink_gen.c --mode kernel --source

# The generator drops a multicast group's flags, which would let any user join it.
sed -i 's/\(_NLGRP_[A-Z]*\] = { "[a-z]*",\) }/\1 GENL_MCAST_CAP_NET_ADMIN }/' \
	"$out/kernel/netlink_gen.c"
grep -q GENL_MCAST_CAP_NET_ADMIN "$out/kernel/netlink_gen.c"
