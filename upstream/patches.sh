#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Write the series for "git am" into a folder, from this tree's sources.
# Usage: patches.sh FOLDER [--signoff]
#
# Each file in series/ is a commit message, "---", lines of "copy SOURCES DESTINATION", and a diff
# for the files that exist already. @SENDER@ stands for the author.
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
		printf '\nAssisted-by: LLM sparse\n'
	} | git commit --quiet --file=- "${signoff[@]}"
}

# A repository of only the files that the series changes takes a second, and not minutes.
git init --quiet --initial-branch=series "$work/linux"
sed -n 's|^--- a/||p' "$top"/upstream/series/*.patch | sort -u | while read -r file; do
	[ ! -e "$linux/$file" ] || (cd "$linux" && cp --parents "$file" "$work/linux")
done
cd "$work/linux"
git add --all
git commit --quiet --message=base
git tag base
for recipe in "$top"/upstream/series/*.patch; do
	commit "$recipe"
done

git config branch.series.description "$(sed 1d "$top/upstream/cover-letter.txt")

Based on Debian's linux-source $(<"$linux/.debian-version")."
mkdir -p "$out"
rm -f "$out"/000[0-9]-*.patch
git format-patch --quiet --cover-letter --cover-from-description=subject \
	--subject-prefix='RFC PATCH net-next' --no-signature --output-directory "$out" base..series
