#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Write each series for "git am" into a folder of its own, from this tree's sources.
# Usage: patches.sh FOLDER [--signoff]
#
# Each *.patch here is a commit message, "---", lines of "copy SOURCES DESTINATION", and a diff for
# the files that exist already. @SENDER@ stands for the author.
set -euo pipefail
shopt -s inherit_errexit

if [ $# -lt 1 ] || [ $# -gt 2 ] || [ "${2:---signoff}" != --signoff ]; then
	echo "usage: patches.sh FOLDER [--signoff]" >&2
	exit 2
fi
out=$(realpath -m "$1")
signoff=("${@:2}")
top=$(cd "$(dirname "$0")/.." && pwd)

if ! ident=$(git -C "$top" -c user.useConfigOnly=true var GIT_AUTHOR_IDENT 2>/dev/null); then
	echo "The patches need an author: set user.name and user.email with git config." >&2
	exit 1
fi
sender="${ident%>*}>"
name=${sender% <*}
email=${sender##*<}
linux=$("$top/scripts/kernel.sh" source)
ethtool=$("$top/scripts/kernel.sh" ethtool)

# From here on, the sender's hooks, templates and format settings must not shape the series.
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null
export GIT_AUTHOR_NAME=$name GIT_AUTHOR_EMAIL=${email%>}
export GIT_COMMITTER_NAME=$name GIT_COMMITTER_EMAIL=${email%>}
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

commit() {
	local recipe sources destination
	recipe=$(<"$1")
	git apply <<<"${recipe//@SENDER@/"$sender"}"
	while read -r _ sources destination; do
		mkdir -p "${destination%/*}"
		# shellcheck disable=SC2086 # a pattern
		cp "$top"/$sources "$destination"
	done < <(grep '^copy ' "$1")
	git add --all
	{
		sed '1d; /^---$/,$d' "$1"
		printf '\nAssisted-by: %s\n' "$assistants"
	} | git commit --quiet --file=- "${signoff[@]}"
}

# Arguments: the series' folder, the source that it changes, its package, and the subjects' prefix.
write_series() {
	local recipes=$top/upstream/$1 source=$2 cover=() assistants=LLM recipe file

	[ "$source" != "$linux" ] || assistants+=" sparse"

	# A repository of only the files that the series changes takes a second, and not minutes.
	git init --quiet --initial-branch=series "$work/$1"
	cd "$work/$1"
	sed -n 's|^--- a/||p' "$recipes"/*.patch | sort -u | while read -r file; do
		[ ! -e "$source/$file" ] || (cd "$source" && cp --parents "$file" "$work/$1")
	done
	git add --all
	git commit --quiet --message=base
	git tag base
	for recipe in "$recipes"/*.patch; do
		commit "$recipe"
	done

	if [ -e "$recipes/cover-letter.txt" ]; then
		cover=(--cover-letter --cover-from-description=subject)
		git config branch.series.description "$(sed 1d "$recipes/cover-letter.txt")

Based on Debian's $3 $(<"$source/.debian-version")."
	fi
	mkdir -p "$out/$1"
	rm -f "$out/$1"/00[0-9][0-9]-*.patch
	git format-patch --quiet "${cover[@]}" --subject-prefix="$4" --no-signature \
		--output-directory "$out/$1" base..series
}

for series in ethtool mlx5-ipoib module; do
	write_series "$series" "$linux" linux-source 'RFC PATCH net-next'
done
write_series ynl-gen "$linux" linux-source 'PATCH net-next'
write_series dcbnl "$linux" linux-source 'PATCH net'
write_series ethtool-cli "$ethtool" ethtool 'RFC PATCH ethtool-next'
