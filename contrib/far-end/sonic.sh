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
	printf %s "$input" | jq -r --arg key "$1" --arg more "$2" \
		'.neighbour[$key] // "" | select(test("\\A[A-Za-z0-9][A-Za-z0-9._/" + $more + "-]*\\z"))'
}
# An alias such as Eth1(Port1) goes only to awk.
switch=$(plain system '') port=$(plain port '()')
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

# A twin-port optic serves two ports of the switch, and its dump has the lanes of both.
"$@" sonic-db-cli CONFIG_DB hget "'PORT|$name'" subport 2>/dev/null |
	sed -n 's/^[1-8]$/subport &/p'

# For one port, sfputil prints page 00h and at most one other. Releases differ in how they read a
# page's number without 0x.
first=$("$@" sudo -n sfputil show eeprom-hexdump -p "$name")
printf '%s\n' "$first"
case $(printf '%s\n' "$first" | awk '$1 == "00000000" { print $2; exit }') in
0[123]) pages= ;;
0[cd] | 11) pages=0x3 ;;
*) pages='0x1 0x2 0x10 0x11' ;;
esac
for page in $pages; do
	# A passive cable has none of them.
	"$@" sudo -n sfputil show eeprom-hexdump -p "$name" -n "$page" || :
done
