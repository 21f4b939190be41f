#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Holds the tree to the layers of Documentation/architecture.rst. Usage: check-layers.sh [ROOT]
set -euo pipefail

# A file belongs to the longest folder that holds it. It may include that folder with those below it,
# and those listed. A name that begins with + is a sibling, and brings all that the sibling may use.
# A "pure" folder may call only PURE_CALLS, and only an "emulator" may speak of the emulator.
LAYERS='
folder                 | folders                  | libraries                    | traits
include/uapi           |                          |                              |
kernel                 | include/uapi             |                              |
lib/base               |                          | jansson                      |
lib/model              | +base                    | jansson yajl                 |
lib/timeline           | +model                   | jansson                      | pure
lib/optics             | +model                   | jansson                      |
lib/capture            | +optics                  | jansson yajl                 |
lib/joblog             | +capture                 | jansson                      |
lib/engine             | +timeline                | jansson                      | pure
lib/engine/common      | lib/base lib/model       | jansson                      |
lib/engine/link        | +common lib/timeline     | jansson                      |
lib/engine/signals     | +link                    | jansson                      |
lib/engine/diagnosis   | +signals                 | jansson                      |
lib/engine/policy      | +diagnosis               | jansson                      |
lib/config             | +engine                  | jansson inih                 |
lib/varlink            | +timeline                | jansson                      |
lib/cli                | +varlink                 | jansson smartcols            |
daemon                 | lib include/uapi         | jansson systemd              |
daemon/core            | lib                      | jansson systemd              |
daemon/kernel          | +core include/uapi       | jansson mnl nl               |
daemon/services        | +kernel                  | jansson systemd ibmad        |
daemon/store           | lib/base lib/model lib/timeline | jansson sqlite zstd zlib |
daemon/ports           | +kernel +store           | jansson                      |
daemon/sources         | +ports                   | jansson ibverbs              |
daemon/actions         | +sources                 | jansson                      |
daemon/api             | +actions                 | jansson systemd              |
tools/zfctl            | lib                      | jansson smartcols microhttpd |
tools/zffleet          | lib                      | jansson smartcols            |
tools/zffleet/database | lib tools/zffleet        | jansson pq                   |
tools/zfkube           | lib                      | jansson curl                 |
tools/zfsim            | lib/base lib/model       | jansson                      | emulator
contrib                | include/uapi             | mnl                          |
'
# How the names of each library's headers begin.
LIBRARIES='jansson=jansson yajl=yajl/ inih=ini.h smartcols=libsmartcols mnl=libmnl/ nl=netlink/
	systemd=systemd/ sqlite=sqlite3 zstd=zstd zlib=zlib microhttpd=microhttpd pq=libpq
	ibverbs=infiniband/verbs ibmad=infiniband/mad ibmad=infiniband/umad curl=curl/'
# Memory, text, arithmetic, JSON in memory, and the last words of a program without memory.
PURE_CALLS='(m|c|re)alloc|reallocarray|free|(mem|str)[a-z_]*|v?(sn|as)printf|fnmatch|qsort(_r)?'
PURE_CALLS+='|t(search|find|delete|destroy|walk|walk_r)|__ctype_.*|to(lower|upper)|__errno_location'
PURE_CALLS+='|gmtime_r|timegm|(exp|log)(2|10|1p|m1)?|pow|sqrt|erfc?|lgamma|hypot|f(abs|min|max|mod)'
PURE_CALLS+='|floor|ceil|trunc|l*round|json_(array|object|string|integer|real|number)[a-z_]*'
PURE_CALLS+='|json_(true|false|null|pack|delete|equal|copy|deep_copy|dumps|dumpb|loads|loadb)'
PURE_CALLS+='|stpcpy|abort|fputs|fwrite|stderr|_GLOBAL_OFFSET_TABLE_|__popcount.*'
# timestamp_parse() links with this, but refuses the times without a zone that would call it.
PURE_CALLS+='|mktime'
EMULATOR_WORDS='zfsim|emulat|scenario|qemu'

cd "${1:-$(dirname "$0")/..}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

with_trait() {
	awk -F '|' -v trait="$1" '$4 ~ trait { print $1 }' <<<"$LAYERS" | tr -d ' '
}

check_includes() {
	awk -v layers="$LAYERS" -v libraries="$LIBRARIES" '
	function is_under(path, folder) { return index(path, folder "/") == 1 }
	function layer_of(path,    folder, best) {
		for (folder in folders)
			if (is_under(path, folder) && length(folder) > length(best))
				best = folder
		return best
	}
	# As the compiler would, beside the file and then along the search path of the Makefile.
	function resolve(file, header,    places, path, count, i) {
		sub("/[^/]*$", "", file)
		count = split(file " lib daemon tools include/uapi include", places, " ")
		for (i = 1; i <= count; i++) {
			path = places[i] "/" header
			while (sub("/\\./", "/", path) || sub("[^/.]+/\\.\\./", "", path))
				continue
			if ((getline ignored <path) >= 0) {
				close(path)
				return path
			}
		}
	}
	function may_include(layer, path,    allowed, i) {
		for (i = split(layer " " folders[layer], allowed, " "); i; i--)
			if (is_under(path, allowed[i]))
				return 1
	}
	function library_of(header,    pairs, pair, i) {
		for (i = split(libraries, pairs, " "); i; i--)
			if (split(pairs[i], pair, "=") && index("/" header, "/" pair[2]) &&
			    !is_under(header, "linux"))
				return pair[1]
	}
	BEGIN {
		count = split(layers, rows, "\n")
		for (i = 3; i <= count; i++)
			if (split(rows[i], cells, " *\\| *") > 1) {
				folders[cells[1]] = ""
				parent = cells[1]
				sub("[^/]*$", "", parent)
				for (j = split(cells[2], listed, " "); j; j--) {
					if (sub("^[+]", parent, listed[j]))
						listed[j] = listed[j] folders[listed[j]]
					folders[cells[1]] = folders[cells[1]] " " listed[j]
				}
				uses[cells[1]] = " " cells[3] " "
			}
	}
	FNR == 1 && !(layer = layer_of(FILENAME)) { print FILENAME ": its folder is in no layer" }
	layer && /^[ \t]*#[ \t]*include[ \t]*["<]/ {
		split($0, parts, /["<>]/)
		path = resolve(FILENAME, parts[2])
		library = path ? "" : library_of(parts[2])
		if (path && !may_include(layer, path))
			print FILENAME ":" FNR ": " layer " may not include " path
		if (library && !index(uses[layer], " " library " "))
			print FILENAME ":" FNR ": " layer " may not use the library " library
	}' "$@"
}

# The linker follows the calls into the layers below and drops the rest of them. What is left
# undefined is all that the folder can reach.
check_purity() {
	local source object own=()

	for source in $(list "$1/*.c" 'lib/base/*.c' 'lib/model/*.c' 'lib/timeline/*.c'); do
		object=$work/${source//\//-}.o
		[ -e "$object" ] || "${CC:-cc}" -std=gnu11 -D_GNU_SOURCE -Ilib -O0 -fno-stack-protector \
			-ffunction-sections -fdata-sections -c -o "$object" "$source"
		[[ $source != "$1"/* ]] || own+=("$object")
	done
	[ ${#own[@]} -gt 0 ] || return 0
	nm -g --defined-only -AP "${own[@]}" | awk '{ print "--undefined=" $2 }' >"$work/roots"
	ld -r --gc-sections @"$work/roots" -o "$work/linked" "$work"/*.o
	objcopy --strip-unneeded "$work/linked"
	nm -uP "$work/linked" | sed 's/ .*//; s/^__isoc[0-9]*_//' |
		awk -v pure="^($PURE_CALLS)\$" -v folder="$1" \
			'$0 !~ pure { print folder " must be pure, but reaches " $0 "()" }'
}

check_silence() {
	{ grep -HinIoE "$EMULATOR_WORDS" "$@" || [ $? = 1 ]; } |
		sed -E 's/:([^:]*)$/: the product may not know of the emulator, but says "\1"/'
}

list() {
	git ls-files --cached --others --exclude-standard -- "$@" ':!tests' ':!upstream'
}
mapfile -t sources < <(list '*.[ch]')
mapfile -t product < <(list kernel include lib daemon tools contrib ":!$(with_trait emulator)")
{
	check_includes "${sources[@]}"
	check_silence "${product[@]}"
} >"$work/violations"
for folder in $(with_trait pure); do
	check_purity "$folder" >>"$work/violations"
done
cat "$work/violations" >&2
[ ! -s "$work/violations" ]
