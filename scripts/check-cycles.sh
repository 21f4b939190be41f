#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Fails on a call cycle between folders, or on one of more than four files within a folder. Each
# program is judged by itself, together with lib/. Usage: check-cycles.sh OBJECT_FOLDER [ROOT]
set -euo pipefail
export LC_ALL=C

MOST_FILES=4
PROGRAMS='zeroflapd=daemon zfctl=tools/zfctl zffleet=tools/zffleet zfsim=tools/zfsim'
PROGRAMS+=' zfkube=tools/zfkube'

fail() {
	echo "check-cycles.sh: $1" >&2
	exit 2
}

[ -d "${1:-}" ] || fail "give the folder of a build's objects, such as build/obj"
root=$(realpath "${2:-$(dirname "$0")/..}")
cd "$1"

# An object whose source is gone is left over from an earlier build.
objects_in() {
	local object

	[ -d "$1" ] || return 0
	find "$1" -name '*.o' | sort | while read -r object; do
		[ ! -f "$root/${object%.o}.c" ] || echo "$object"
	done
}

# Reads the output of "nm -AP", and prints a paragraph for each cycle. Taking the address of a
# function or using another file's variable counts as a call.
find_cycles() {
	awk -v most="$MOST_FILES" '
	function folder_of(file) { sub("/[^/]*$", "", file); return file }
	function add_edge(from, to, words) {
		if (!(from in known)) {
			known[from]
			nodes[++node_count] = from
		}
		if (!((from, to) in uses))
			next_of[from] = next_of[from] " " to
		if (++uses[from, to] <= 3)
			examples[from, to] = examples[from, to] (uses[from, to] > 1 ? ", " : "") words
	}
	function walk(start, node,    targets, i) {
		for (i = split(next_of[node], targets, " "); i; i--)
			if (!((start, targets[i]) in reaches)) {
				reaches[start, targets[i]]
				walk(start, targets[i])
			}
	}
	# The nodes that `node` reaches and is reached from.
	function report(node,    members, count, names, from, to, i, j) {
		for (i = 1; i <= node_count; i++)
			if ((node, nodes[i]) in reaches && (nodes[i], node) in reaches) {
				members[++count] = nodes[i]
				names = names " " nodes[i]
				reported[nodes[i]]
			}
		if (node !~ /\.c$/)
			print "these folders call each other in a cycle:" names
		else if (count > most)
			print count " files call each other in a cycle, and at most " most " may:" names
		else
			return
		for (i = 1; i <= count; i++)
			for (j = 1; j <= count; j++)
				if (((from = members[i]), (to = members[j])) in uses)
					print "  " from " -> " to ": " examples[from, to] \
					      (uses[from, to] > 3 ? ", and " uses[from, to] - 3 " more" : "")
		print ""
	}
	{ sub(/\.o:$/, ".c", $1) }
	$3 ~ /^[Uwv]$/ { user[++use_count] = $1; used[use_count] = $2; next }
	# The linker takes a symbol from the program before it looks in lib/.
	!($2 in home) { home[$2] = $1 }
	END {
		for (i = 1; i <= use_count; i++) {
			if (!(used[i] in home))
				continue
			from = user[i]
			to = home[used[i]]
			if (folder_of(from) == folder_of(to))
				add_edge(from, to, used[i])
			else
				add_edge(folder_of(from), folder_of(to), from " uses " used[i] " of " to)
		}
		for (i = 1; i <= node_count; i++)
			walk(nodes[i], nodes[i])
		for (i = 1; i <= node_count; i++)
			if ((nodes[i], nodes[i]) in reaches && !(nodes[i] in reported))
				report(nodes[i])
	}'
}

mapfile -t library < <(objects_in lib)
cycles='' checked=0
for program in $PROGRAMS; do
	mapfile -t own < <(objects_in "${program#*=}")
	[ ${#own[@]} != 0 ] || continue
	checked=$((checked + 1))
	found=$(nm -APg "${own[@]}" "${library[@]}" | find_cycles)
	[ -z "$found" ] || cycles+=$(sed "/^[^ ]/s/^/${program%=*}\t/" <<<"$found")$'\n\n'
done
[ $checked != 0 ] || fail "$1 has no objects of the programs; build them first"

# A cycle within lib/ is in every program, and is told once.
awk -v RS= -F '\t' '
	!($2 in programs) { order[++count] = $2; programs[$2] = $1; next }
	{ programs[$2] = programs[$2] ", " $1 }
	END { for (i = 1; i <= count; i++) print programs[order[i]] ": " order[i] }' <<<"$cycles" >&2
[ -z "$cycles" ]
