#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Before a removal: bring back every port that zeroflapd holds down or has degraded, list them, and
# stop the service. Fails if any is left, or may be. It is installed as libexec/zeroflap/stand-down.
set -eu

zfctl=/usr/bin/zfctl
observe=/etc/zeroflap/conf.d/zzz-stand-down.conf
unset ZEROFLAP_SOCKET

give_up() {
	echo "zeroflap: $1, so ports that it took down or split stay as they are." >&2
	echo "zeroflap: look for them with \"ip link\" and \"devlink port\"." >&2
	exit 1
}

[ "$(id -u)" -eq 0 ] || give_up "only root can restore ports"
[ -d /var/lib/zeroflap ] || exit 0

# Only the daemon knows what it holds, so it must run; and in observe mode, or a rule could take a
# port again between its restore and the stop. Stopping first lets a degrade under way finish.
if [ -d /run/systemd/system ]; then
	trap 'rm -f "$observe"; systemctl stop zeroflapd' EXIT
	trap 'exit 1' HUP INT TERM
	mkdir -p "${observe%/*}"
	printf '[daemon]\nmode = observe\n' >"$observe"
	chmod 644 "$observe"
	systemctl reset-failed zeroflapd 2>/dev/null || true
	systemctl restart zeroflapd || give_up "zeroflapd does not start"
	rm "$observe"
fi

status=$("$zfctl" status --json) || give_up "zeroflapd does not answer"
held=$(printf '%s\n' "$status" |
	jq -r '.ports[] | select(.held and (.parent | not)) | "\(.held_as) \(.port_id) \(.port)"') ||
	give_up "its status cannot be read"
if [ -z "$held" ]; then
	echo "zeroflap: no port is held down or degraded; there is nothing to undo."
	exit 0
fi

left=0
while read -r action id name; do
	if "$zfctl" restore "$id" >/dev/null </dev/null; then
		printf 'zeroflap: undid the %s of %s (%s)\n' "$action" "$name" "$id"
	else
		printf 'zeroflap: COULD NOT undo the %s of %s (%s)\n' "$action" "$name" "$id" >&2
		left=1
	fi
done <<END
$held
END
echo "zeroflap: whatever was wrong with these links may still be."
exit "$left"
