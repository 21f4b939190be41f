#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Prints what this host's tools say of its network ports, for "zfctl inspect". It changes no
# setting and clears no counter. Run it as root, or the optics cannot be read.
# Usage: zeroflap-collect.sh [NETDEV|RDMA_DEVICE...]
#    or: ssh HOST sudo sh <zeroflap-collect.sh | zfctl inspect

has() { command -v "$1" >/dev/null 2>&1; }
# A NIC that hangs must not hold up the others.
try() { if has timeout; then timeout 30 "$@" 2>&1; else "$@" 2>&1; fi; }
files() { grep -Hs . "$@"; }
# Keeps a tool's complaints too.
only() { grep -E "$1|^Cannot|^netlink"; }
address_of() { basename "$(cd -P "$1/device" && pwd)"; }

is_wanted() {
	[ -z "$wanted" ] && [ -e "$1/device" ] && [ ! -e "$1/device/physfn" ] && return
	case " $wanted " in *" ${1##*/} "*) return 0 ;; esac
	return 1
}

firmware() {
	tool=$(command -v mlxlink || command -v mstlink) || return
	[ "$(cat "$1/device/vendor" 2>/dev/null)" = 0x15b3 ] || return
	set -- "$(address_of "$1")"
	said=$(try "$tool" -d "$1" -m -c --rx_fec_histogram --show_histogram)
	case $said in *State*) ;; *) said=$(try "$tool" -d "$1" -m -c) ;; esac
	printf '%s\n' "$said"
	# Only an amBER file says who is blamed for the last down.
	printf '%s\n' "$said" | grep -q '^Link Down Counter.*: [^0N]*[1-9][0-9]* *$' || return
	folder=$(mktemp -d) || return
	try "$tool" -d "$1" --amber_collect "$folder/amber.csv" >/dev/null
	cat "$folder/amber.csv" 2>/dev/null
	rm -r "$folder"
}

pcie() { files "$1"/device/current_link_* "$1"/device/max_link_* "$1"/device/../max_link_*; }

page() {
	said=$(try ethtool -m "$1" hex on i2c 0x50 page "$2" offset "${3:-128}" length 128) || return
	printf '# ethtool -m %s hex on page %s\n%s\n' "$1" "$2" "$said"
}
# Of the page that was printed last.
byte() { echo $((0x0$(echo "$said" | sed -n "s/^$1:[[:space:]]*//p" | cut -d ' ' -f $(($2 + 1))))); }

# The pages of a CMIS optic say more than ethtool decodes of them.
optic() {
	page "$1" 0 0 >/dev/null || said=
	case $(byte 0x0000 0) in 24 | 25 | 27 | 30 | 31 | 32 | 33) ;; *) try ethtool -m "$1"; return ;; esac
	printf '# ethtool -m %s hex on page 0\n%s\n' "$1" "$said"
	is_flat=$(($(byte 0x0000 2) >> 7))
	page "$1" 0 && [ "$is_flat" = 0 ] && page "$1" 1 || return
	has_vdm=$(($(byte 0x0080 14) >> 6 & 1))
	for number in 2 16 17; do page "$1" $number; done
	[ "$has_vdm" = 1 ] && page "$1" 47 || return
	for group in $(seq 0 $(($(byte 0x0080 0) & 3))); do
		for number in 32 36 40; do page "$1" $((number + group)); done
	done
}

netdev() {
	name=${1##*/} rdma=
	for each in "$1"/device/infiniband/*; do [ -e "$each" ] && rdma=${each##*/}; done
	echo "# zeroflap-collect port netdev=$name rdma=$rdma address=$(address_of "$1" | grep :)"
	files "$1/flags" "$1/operstate"
	pcie "$1"
	firmware "$1"
	has ethtool || return
	try ethtool "$name" | only '^Settings|Speed:|Lanes:|Link detected:'
	try ethtool -i "$name" | only '^(driver|firmware-version):'
	{ ethtool -I --show-fec "$name" || ethtool --show-fec "$name"; } 2>/dev/null
	echo 'NIC statistics:'
	try ethtool -S "$name" | only 'err|crc|fcs|correct|link_down|pause|module|recover|fault|integ' |
		grep -Ev '^ *((rx|tx|ch)[0-9]|\[|Cannot)'
	optic "$name"
}

infiniband() {
	echo "# zeroflap-collect port rdma=${1##*/}/${2##*/} address=$(address_of "$1" | grep :)"
	files "$1/fw_ver" "$1/board_id" "$2/state" "$2/phys_state" "$2/rate" "$2/link_layer" \
		"$2"/counters/*_error* "$2/counters/link_downed"
	pcie "$1"
	firmware "$1"
}

main() {
	wanted=$* LC_ALL=C PATH=$PATH:/usr/sbin:/sbin
	export LC_ALL
	echo "# zeroflap-collect begin host=$(uname -n) time=$(date -u +%Y-%m-%dT%H:%M:%SZ)" \
		"uptime=$(cut -d ' ' -f 1 /proc/uptime)"
	for device in /sys/class/net/*; do
		# Not IP over InfiniBand, and not a representor of a virtual function.
		if is_wanted "$device" && [ "$(cat "$device/type")" = 1 ] &&
			! grep -qsE '^(c[0-9]+)?pf[0-9]' "$device/phys_port_name"; then
			netdev "$device"
		fi
	done
	for port in /sys/class/infiniband/*/ports/*; do
		if is_wanted "${port%/ports/*}" && grep -qs InfiniBand "$port/link_layer"; then
			infiniband "${port%/ports/*}" "$port"
		fi
	done
	said=$(try journalctl -q -o short-iso-precise --since -2d _TRANSPORT=kernel)
	case $said in *kernel:*) ;; *) said=$(try dmesg --time-format iso) ;; esac
	printf '%s\n' "$said" | grep -E -e '^dmesg:|Linux version|: Link (up|down)$|NIC Link is' \
		-e 'Link (DOWN|ACTIVE)$|module event|health compromised|starting health recovery' \
		-e 'fatal reset event|Unqualified SFP|Rx/Tx is disabled'
	echo '# zeroflap-collect end'
}

# The script itself may be on standard input.
main "$@" </dev/null
