#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# A far_end_command for a switch or host that has ethtool: prints the neighbour's optic by pages.
# Usage: linux-switch.sh USER PATTERN [SSH OPTION]...
# Only a switch whose name matches the glob PATTERN is called. Needs jq, ssh and sudo on the switch.
set -euf
user=${1:?the user on the switch is missing} pattern=${2:?the pattern of switch names is missing}
shift 2

fail() {
	echo "$1" >&2
	exit 1
}

input=$(cat)
# The neighbour chose these names, and ssh hands its command to a shell: allow only plain ones.
plain() {
	printf %s "$input" | jq -r --arg key "$1" \
		'.neighbour[$key] // "" | select(test("\\A[A-Za-z0-9][A-Za-z0-9._-]*\\z"))'
}
switch=$(plain system) port=$(plain port)
[ -n "$switch" ] || fail "LLDP gave no usable name for the switch"
[ -n "$port" ] || fail "LLDP gave no usable name for the switch's port"
# shellcheck disable=SC2254 # it is meant as a glob
case $switch in $pattern) ;; *) fail "$switch does not match $pattern" ;; esac

# Each listing follows its command, which says what page it is. A module may lack the later pages.
# Without the address, ethtool reads page 0 through an older call that some drivers lack.
exec ssh -o BatchMode=yes -o ConnectTimeout=10 "$@" -l "$user" -- "$switch" sh -s "$port" <<'REMOTE'
list() {
	listing=$(sudo -n ethtool -m "$@") && printf '# ethtool -m %s\n%s\n' "$*" "$listing"
}
list "$1" hex on i2c 0x50 page 0x00 offset 0 length 128 || exit
for page in 0x00 0x01 0x02 0x03 0x10 0x11; do
	list "$1" hex on i2c 0x50 page "$page" offset 128 length 128 2>/dev/null
done
exit 0
REMOTE
