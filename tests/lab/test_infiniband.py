# SPDX-License-Identifier: GPL-2.0-or-later
"""Edges from the kernel's real verbs events. QEMU has no HCA, so rdma_rxe on an emulated port
stands for one: its state and its events are its own, and that port is its device for IP."""
import pytest
from guest import wait_for
from rig import total

AS_INFINIBAND = """
    real=$(readlink -f /sys/class/infiniband/rxe0)/ports/1
    mount -t tmpfs fake /sys/class/infiniband
    mkdir -p /sys/class/infiniband/rxe0/ports/1/counters; cd /sys/class/infiniband/rxe0
    ln -s $(readlink -f /sys/class/net/sim0/device) device; cd ports/1
    ln -s $real/state $real/phys_state $real/hw_counters .
    echo InfiniBand > link_layer; echo '400 Gb/sec (4X NDR)' > rate
    echo 255 > counters/link_downed; echo 0 > counters/symbol_error"""


@pytest.mark.slow
def test_edges_are_heard_and_held_against_the_wide_counter(rig, guest):
    guest.modprobe("rdma_rxe", "ib_uverbs", *([] if guest.series == "7.3" else ["crc32_generic"]))
    rig.start_emulator("")
    rig.run("rdma link add rxe0 type rxe netdev sim0")
    try:
        rig.start_daemon(arguments="--port rxe0")
        assert [port["port"] for port in rig.json("status")["ports"]] == ["sim0"]
        rig.stop("zeroflapd")

        rig.run("rm -r /var/lib/zeroflap" + AS_INFINIBAND)
        rig.start_daemon(arguments="--port rxe0")
        wait_for(lambda: rig.json("status")["ports"], "the port")
        shown = rig.wait_show("rxe0", lambda port: port["timing"] == "notice")
        assert (shown["port"], shown["stuck_counters"]) == ("rxe0/1", ["link_down_events"])

        rig.flap("sim0", settings="for=1500ms")
        [up] = rig.wait_events("link-up", 1)
        [down] = rig.events("link-down")
        assert (down["timing"], up["timing"]) == ("notice", "notice")
        assert up["down_ms"] == pytest.approx((up["boot_us"] - down["boot_us"]) / 1000)
        shown = rig.wait_show("rxe0", lambda port: "stuck_counters" not in port)
        assert shown["sources"]["fec_corrected_bits"] == "infiniband"

        # The kernel merges these before rdma_rxe hears of them, so most are only counted.
        rig.flap("sim0", count=6)
        rig.wait_show("rxe0", lambda port: port["flaps_24h"] == 7 and port["link"] == "up")
        rig.wait_samples("rxe0", 3)
        assert total(rig.events("link-down")) == total(rig.events("link-up")) == 7
    finally:
        # This waits for whoever has the device open.
        rig.run("rdma link delete rxe0; umount -l /sys/class/infiniband || :")
    rig.wait_show("rxe0", lambda port: port["link"] == "absent")
