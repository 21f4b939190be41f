#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# A far_end_command for a SONiC switch: prints the dump of the optic in the neighbour's port.
# Usage: sonic.sh USER PATTERN [SSH OPTION]...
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
		'.neighbour[$key] // "" | select(test("\\A[A-Za-z0-9][A-Za-z0-9._/-]*\\z"))'
}
switch=$(plain system) port=$(plain port)
[ -n "$switch" ] || fail "LLDP gave no usable name for the switch"
[ -n "$port" ] || fail "LLDP gave no usable name for the switch's port"
# shellcheck disable=SC2254 # it is meant as a glob
case $switch in $pattern) ;; *) fail "$switch does not match $pattern" ;; esac
set -- ssh -n -o BatchMode=yes -o ConnectTimeout=10 "$@" -l "$user" -- "$switch"

# LLDP usually gives the port's alias, and sfputil wants its name.
name=$port
if ! echo "$port" | grep -qxE 'Ethernet[0-9]+'; then
	aliases=$("$@" show interfaces alias)
	name=$(echo "$aliases" |
		awk -v alias="$port" '$2 == alias && $1 ~ /^Ethernet[0-9]+$/ { print $1; exit }')
	[ -n "$name" ] || fail "$switch has no port with the alias $port"
fi
exec "$@" sudo -n sfputil show eeprom-hexdump -p "$name"
