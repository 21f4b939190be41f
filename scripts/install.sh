#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The work of "make install", which passes DESTDIR, PREFIX, SYSCONFDIR, KDIR and BUILD.
set -euo pipefail

cd "$(dirname "$0")/.."
root=$DESTDIR$PREFIX

install -D -m 755 -t "$root/sbin" "$BUILD/zeroflapd" "$BUILD/zeroflap-query"
install -D -m 755 "$BUILD/zfctl" "$root/bin/zfctl"
[ ! -e "$BUILD/zffleet" ] || install -D -m 755 "$BUILD/zffleet" "$root/bin/zffleet"
install -D -m 644 -t "$root/include/linux" include/uapi/linux/zeroflap.h
install -D -m 644 -t "$root/share/doc/zeroflap" README.md
install -D -m 644 -t "$root/share/doc/zeroflap/Documentation" Documentation/*.{rst,png}
for page in Documentation/man/*.[1-8]; do
	install -D -m 644 -t "$root/share/man/man${page##*.}" "$page"
done
install -D -m 644 contrib/systemd/sysusers.conf "$root/lib/sysusers.d/zeroflap.conf"
install -d "$root/lib/systemd/system"
with_prefix() {
	sed -e "s|/usr/sbin/zeroflap|$PREFIX/sbin/zeroflap|" -e "s|/usr/bin/zf|$PREFIX/bin/zf|" "$1"
}
for unit in contrib/systemd/z*; do
	with_prefix "$unit" >"$root/lib/systemd/system/${unit##*/}"
	chmod 644 "$root/lib/systemd/system/${unit##*/}"
done
with_prefix scripts/stand-down.sh |
	install -D -m 755 /dev/stdin "$root/libexec/zeroflap/stand-down"
completions=$root/share/bash-completion/completions
install -D -m 644 contrib/bash-completion/zeroflap.sh "$completions/zfctl"
ln -sf zfctl "$completions/zeroflapd"
# A copy, since zffleet is packaged apart.
[ ! -e "$BUILD/zffleet" ] || install -m 644 "$completions/zfctl" "$completions/zffleet"
for example in contrib/{collect,far-end,hooks,kubernetes,netlink,nhc,prometheus,slurm}/*; do
	target=$root/share/zeroflap/${example#contrib/}
	with_prefix "$example" | install -D -m "$([ -x "$example" ] && echo 755 || echo 644)" \
		/dev/stdin "$target"
done
install -D -m 644 -t "$root/share/zeroflap/netlink" Documentation/netlink/specs/zeroflap.yaml
install -d "$DESTDIR$SYSCONFDIR/zeroflap/conf.d"
[ -e "$DESTDIR$SYSCONFDIR/zeroflap/zeroflapd.conf" ] ||
	install -D -m 644 -t "$DESTDIR$SYSCONFDIR/zeroflap" contrib/zeroflapd.conf

if [ -e "$KDIR/Makefile" ]; then
	release=$(sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' "$KDIR/include/generated/utsrelease.h")
	make -C "$KDIR" M="$PWD" modules
	install -D -m 644 -t "$DESTDIR/lib/modules/$release/extra" zeroflap.ko
	[ -n "$DESTDIR" ] || depmod "$release"
else
	echo "There are no kernel headers in $KDIR, so zeroflap.ko is not installed. The daemon"
	echo "works without it, but cannot time short flaps. Install the headers and run this again."
fi

if [ -z "$DESTDIR" ] && [ -d /run/systemd/system ]; then
	systemd-sysusers "$root/lib/sysusers.d/zeroflap.conf"
	systemctl daemon-reload
	! getent group _lldpd >/dev/null ||
		echo "To let zeroflapd ask lldpd, see $PREFIX/share/zeroflap/far-end/lldpd.conf."
	echo "Now start it: sudo systemctl enable --now zeroflapd"
fi
