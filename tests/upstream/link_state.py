#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0

"""Tests for the history of the carrier, and for module pages."""

import errno
import os
import time

from lib.py import EthtoolFamily, KsftFailEx, KsftSkipEx, NetDrvEnv, NlError
from lib.py import defer, ip
from lib.py import ksft_eq, ksft_exit, ksft_ge, ksft_not_in, ksft_raises
from lib.py import ksft_run

BAD_SIGNAL_INTEGRITY = 3
UNSUPPORTED_RATE = 2
NO_REASON = 255


def _now():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def _state(cfg):
    return cfg.ethnl.linkstate_get({"header": {"dev-index": cfg.ifindex}})


def _path(cfg, name):
    if cfg._ns is None:
        raise KsftSkipEx("Test only works on netdevsim")
    return cfg._ns.nsims[0].dfs_dir + "ethtool/" + name


def _set(cfg, name, value):
    with open(_path(cfg, "link/" + name), "w", encoding="ascii") as file:
        file.write(str(value))


def _flap(cfg, state=NO_REASON, substate=0):
    _set(cfg, "ext_state", state)
    _set(cfg, "ext_substate", substate)
    _set(cfg, "carrier", 0)
    _set(cfg, "carrier", 1)


def _listen(cfg):
    """Subscribe, and drop what earlier tests have caused."""
    if not hasattr(cfg, "monitor"):
        cfg.monitor = EthtoolFamily()
        cfg.monitor.ntf_subscribe("monitor")
    cfg.monitor.check_ntf()
    while not cfg.monitor.async_msg_queue.empty():
        cfg.monitor.async_msg_queue.get()


def _wait(cfg, wanted):
    for ntf in cfg.monitor.poll_ntf(duration=10):
        if (ntf["name"] == "linkstate-ntf" and
                ntf["msg"]["header"]["dev-index"] == cfg.ifindex and
                wanted.items() <= ntf["msg"].items()):
            return ntf["msg"]
    raise KsftFailEx(f"No notification with {wanted}")


def counts_match_sysfs(cfg):
    """The counts are the carrier's own, and a count has its time."""
    state = _state(cfg)
    for way in ["up", "down"]:
        path = f"/sys/class/net/{cfg.ifname}/carrier_{way}_count"
        with open(path, encoding="ascii") as file:
            count = int(file.read())
        ksft_eq(state[f"carrier-{way}-cnt"], count)
        ksft_eq(f"carrier-{way}-time" in state, count > 0)


def times_follow_the_carrier(cfg):
    """Each time lies within the write that changed the carrier."""
    for way, carrier in [("down", 0), ("up", 1)]:
        count = _state(cfg)[f"carrier-{way}-cnt"]
        before = _now()
        _set(cfg, "carrier", carrier)
        after = _now()
        state = _state(cfg)
        ksft_eq(state["link"], carrier)
        ksft_eq(state[f"carrier-{way}-cnt"], count + 1)
        ksft_ge(state[f"carrier-{way}-time"], before)
        ksft_ge(after, state[f"carrier-{way}-time"])


def reason_outlasts_the_down(cfg):
    """It stays when the link is back, and is not the present state."""
    _flap(cfg, BAD_SIGNAL_INTEGRITY, UNSUPPORTED_RATE)
    state = _state(cfg)
    ksft_eq(state["last-down-state"], BAD_SIGNAL_INTEGRITY)
    ksft_eq(state["last-down-substate"], UNSUPPORTED_RATE)
    ksft_not_in("ext-state", state)

    # Autonegotiation is state 0
    _flap(cfg, 0)
    state = _state(cfg)
    ksft_eq(state["last-down-state"], 0)
    ksft_not_in("last-down-substate", state)


def reason_ends_with_the_next_down(cfg):
    """Whether the driver reports that down without a reason, or not at all."""
    _flap(cfg, BAD_SIGNAL_INTEGRITY)
    _flap(cfg)
    ksft_not_in("last-down-state", _state(cfg))

    _flap(cfg, BAD_SIGNAL_INTEGRITY)
    ip(f"link set dev {cfg.ifname} down")
    defer(_set, cfg, "carrier", 1)
    defer(ip, f"link set dev {cfg.ifname} up")
    ksft_not_in("last-down-state", _state(cfg))


def each_down_is_notified(cfg):
    """Linkwatch alone would not tell of downs that are already over."""
    _listen(cfg)
    count = _state(cfg)["carrier-down-cnt"]
    for reason in range(10):
        before = _now()
        _flap(cfg, reason)
        ntf = _wait(cfg, {"carrier-down-cnt": count + reason + 1,
                          "last-down-state": reason})
        ksft_ge(ntf["carrier-down-time"], before)
    if not ntf["link"]:
        ntf = _wait(cfg, {"link": 1})
    ksft_eq(ntf["carrier-down-cnt"], count + 10)


def closing_is_counted(cfg):
    """A down that no driver reports shows in the next notification."""
    _path(cfg, "link")
    _listen(cfg)
    count = _state(cfg)["carrier-down-cnt"]
    ip(f"link set dev {cfg.ifname} down")
    ip(f"link set dev {cfg.ifname} up")
    _set(cfg, "carrier", 1)
    _wait(cfg, {"link": 1, "carrier-down-cnt": count + 1})


def module_pages(cfg):
    """Pages read as they were written, and no others exist."""
    def read(page, offset, length=128):
        return cfg.ethnl.module_eeprom_get({
            "header": {"dev-index": cfg.ifindex}, "i2c-address": 0x50,
            "page": page, "offset": offset, "length": length})["data"]

    def fails(error, page, offset):
        with ksft_raises(NlError) as raised:
            read(page, offset)
        ksft_eq(raised.exception.nl_msg.error, -error)

    path = _path(cfg, "module_eeprom")
    image = os.urandom(19 * 128)
    with open(path, "wb") as file:
        file.write(image)
    ksft_eq(read(0, 0), image[:128])
    ksft_eq(read(0x11, 128), image[-128:])
    fails(errno.EINVAL, 0x12, 128)

    descriptor = os.open(path, os.O_WRONLY)
    defer(os.close, descriptor)
    os.pwrite(descriptor, b"\x2a", 14)
    ksft_eq(read(0, 13, 3), image[13:14] + b"\x2a" + image[15:16])
    with ksft_raises(OSError):
        os.pwrite(descriptor, b"\x2a", 257 * 128)

    os.close(os.open(path, os.O_WRONLY | os.O_TRUNC))
    fails(errno.EIO, 0, 0)


def main():
    """Ksft boilerplate."""
    with NetDrvEnv(__file__) as cfg:
        cfg.ethnl = EthtoolFamily()
        ksft_run([counts_match_sysfs, times_follow_the_carrier,
                  reason_outlasts_the_down, reason_ends_with_the_next_down,
                  each_down_is_notified, closing_is_counted, module_pages],
                 args=(cfg,))
    ksft_exit()


if __name__ == "__main__":
    main()
