#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Every linter, with warnings as errors. The arguments are the compiler's flags for userspace.
# With --format, reformat userspace instead.
set -euo pipefail

cd "$(dirname "$0")/.."
list() {
	git ls-files --cached --others --exclude-standard -- "$@"
}
mapfile -t userspace < <(list '*.[ch]' ':!kernel' ':!include' ':!tools/zfsim/driver')
if [ "${1:-}" = --format ]; then
	exec clang-format -i "${userspace[@]}"
fi

tools=$(scripts/kernel.sh tools)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

echo "clang-format"
clang-format --dry-run --Werror "${userspace[@]}"

echo "SPDX lines"
# JSON and PNG have no comments, so such a file has its line in FILE.license beside it. What a release
# wrote into tests/compat stays as it was written.
mapfile -t sources < <(list ':!COPYING' ':!README.md' ':!.gitignore' ':!tests/compat/[0-9]*/*' |
	sed -E 's/\.(json|png)$/&.license/')
if { grep -L SPDX-License-Identifier "${sources[@]}" 2>&1 || true; } | grep .; then
	exit 1
fi

echo "layers"
scripts/check-layers.sh

echo "generated files"
scripts/generate-netlink.sh "$work"
for file in include/uapi/linux/zeroflap.h kernel/netlink_gen.c kernel/netlink_gen.h; do
	diff -u "$file" "$work/$file"
done

echo "checkpatch"
checkpatch=("$tools/scripts/checkpatch.pl" --strict --no-tree --terse --no-summary --show-types -f)
mapfile -t kernel < <(list 'kernel/*.[ch]' ':!*_gen.*' ':!kernel/compat/features.c')
"${checkpatch[@]}" "${kernel[@]}"
# The probes only name types and functions. The emulator edits its ethtool_ops for each
# personality, and fills fields whose names IEEE 802.3 chose.
"${checkpatch[@]}" --ignore CONST_STRUCT,SIZEOF_ADDRESS kernel/compat/features.c
"${checkpatch[@]}" --ignore CONST_STRUCT,CAMELCASE tools/zfsim/driver/*.[ch]

echo "sparse and W=1"
rm -rf build/lint
ZEROFLAP_MODULE_DIR=$PWD/build/lint scripts/build-modules.sh 6.12 C=1 W=1 2>&1 | tee "$work/sparse"
if grep -qE 'build/lint/.*: (warning|error)' "$work/sparse"; then
	exit 1
fi

echo "shellcheck, flake8"
mapfile -t shell < <(list '*.sh' '*.nhc' .ci/run tests/lab/init 'debian/*.pre*' 'debian/*.post*')
shellcheck "${shell[@]}"
/usr/bin/python3 -m flake8 tests

echo "documentation"
for page in Documentation/*.rst; do
	/usr/bin/python3 -m docutils --halt=2 --report=2 "$page" >/dev/null
done
for page in Documentation/man/*.[1-8]; do
	if LC_ALL=C.UTF-8 groff -ww -z -man "$page" 2>&1 | grep .; then
		exit 1
	fi
done

echo "clang-tidy"
printf '%s\n' "${userspace[@]}" | grep '\.c$' |
	xargs -P "$(nproc)" -I {} clang-tidy --quiet {} -- "$@" 2> >(grep -v 'generated\.$' >&2)
