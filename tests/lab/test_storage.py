# SPDX-License-Identifier: GPL-2.0-or-later
"""The daemon's files on real file systems that fail."""
import subprocess
from datetime import datetime

import pytest

from guest import SYSTEM_PATH, Guest, wait_for
from rig import GENEROUS, Rig, total

pytestmark = [pytest.mark.slow, pytest.mark.storage]
FAST = GENEROUS + "sample_interval = 200ms\n"


def seconds(record):
    return datetime.fromisoformat(record["time"]).timestamp()


def test_kill_loses_no_sample_that_was_stored_and_a_clock_step_misorders_nothing(rig):
    rig.start("", config=FAST)
    rig.wait_samples("sim0", 3)
    rig.run("date -s '-2 hours'")
    try:
        rig.flap("sim0", 2)
        rig.wait_samples("sim0", 3)
        before = rig.records("export")
        rig.stop("zeroflapd")
        rig.start_daemon(FAST)
        rig.wait_samples("sim0", 2)
    finally:
        rig.run("date -s '+2 hours'")
    rig.wait_samples("sim0", 2)

    after = rig.records("export")
    assert after[:len(before)] == before
    samples = [record for record in after if record["type"] == "sample"]
    assert [sample["boot_us"] for sample in samples] == sorted(s["boot_us"] for s in samples)
    assert max(map(seconds, samples)) - min(map(seconds, samples)) > 7000
    assert rig.json("show sim0")["flaps_24h"] == 2


@pytest.mark.parametrize("fault", ["full", "read-only at the start"])
def test_a_bad_disk_is_reported_and_recording_resumes_by_itself(rig, fault):
    config = FAST + "mode = enforce\n"
    rig.run("mkdir /var/lib/zeroflap; mount -t tmpfs -o size=8M state /var/lib/zeroflap")
    try:
        rig.start("", "", config=config)
        rig.wait_samples("sim0", 2)
        if fault == "full":
            rig.run("cat /dev/zero > /var/lib/zeroflap/filler || true")
        else:
            rig.stop("zeroflapd", "TERM")
            rig.run("mount -o remount,ro /var/lib/zeroflap")
            rig.start_daemon(config)

        # After a fifth short flap the policy would race the link's return, and might add a down.
        rig.flap("sim0", 4)
        rig.run("zfsim cut sim0")
        wait_for(lambda: not rig.is_admin_up("sim0"), "the policy")
        assert "Recording is incomplete" in wait_for(
            lambda: "store_error" in rig.json("status")["daemon"] and rig.run("zfctl status"),
            "the report")
        assert total(rig.wait_events("link-down", 5)) == 5
        assert rig.log().count("recording is incomplete") == 1

        rig.run("mount -o remount,rw /var/lib/zeroflap; rm -f /var/lib/zeroflap/filler")
        wait_for(lambda: "store_error" not in rig.json("status")["daemon"], "the recovery")
        rig.wait_samples("sim0", 2)
        last = rig.records("history sim0")[-1]
        rig.stop("zeroflapd")
        rig.start_daemon(config)
        assert total(rig.events("link-down")) == 5 and last in rig.records("history sim0")
    finally:
        rig.stop("zeroflapd")
        rig.run("umount /var/lib/zeroflap")


def test_a_power_cut_loses_at_most_a_minute_and_a_reboot_misorders_nothing(series, tmp_path):
    disk = tmp_path / "disk"
    subprocess.run(["mkfs.ext4", "-q", disk, "96M"], check=True, env={"PATH": SYSTEM_PATH})

    def boot(*extra):
        guest = Guest(series, ["-drive", f"file={disk},format=raw,if=virtio", *extra])
        guest.modprobe("virtio_blk", "ext4")
        # Left to itself, the kernel would now write nothing back for an hour.
        guest.run("echo 0 > /proc/sys/vm/dirty_writeback_centisecs\n"
                  "mkdir /var/lib/zeroflap; mount -o commit=3600 /dev/vda /var/lib/zeroflap")
        return guest, Rig(guest)

    guest, rig = boot()
    try:
        rig.start("")
        rig.wait_show("sim0")
        rig.flap("sim0", 2)
        rig.run("until [ $(zfctl history sim0 voltage --csv | wc -l) -gt 70 ]; do sleep 2; done",
                timeout=300)
        before = rig.records("export")
    finally:
        guest.stop()

    guest, rig = boot("-rtc", "base=2020-01-01")
    try:
        rig.start("")
        rig.wait_show("sim0")
        after = rig.records("export")
    finally:
        guest.stop()

    old = [record for record in before if seconds(record) <= seconds(before[-1]) - 60]
    assert len(old) > 10 and after[:len(old)] == old
    boots = [record["boot_id"] for record in after]
    assert boots == sorted(boots, key=lambda boot: boot != boots[0]) and boots[0] != boots[-1]
    assert "daemon stopped" in [record.get("why") for record in after]
