# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the scripts that download from Debian: where they keep things, and where they get them.

cache=${ZEROFLAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/zeroflap}
mkdir -p "$cache"
# shellcheck disable=SC1091 # not a file of this tree
host_suite=$(. /etc/os-release && echo "${VERSION_CODENAME:-}")

# Print a line for sources.list, for each of this release's suites that apt uses.
host_sources() {
	# shellcheck disable=SC2016 # apt expands these fields
	apt-get indextargets --no-release-info --format 'deb $(REPO_URI) $(RELEASE) main' |
		awk -v suite="$host_suite" '$3 ~ "^" suite "(-security|-updates)?$" && !seen[$0]++'
}

# The archive that apt already uses, so that a local mirror or proxy keeps working.
mirror() {
	if [ -n "${ZEROFLAP_MIRROR:-}" ]; then
		echo "$ZEROFLAP_MIRROR"
	elif ! host_sources | awk -v suite="$host_suite" '$3 == suite && !found++ { print $2 }
		END { exit !found }'; then
		echo "Debian's archive is not in apt's sources. Set ZEROFLAP_MIRROR to its address." >&2
		return 1
	fi
}
