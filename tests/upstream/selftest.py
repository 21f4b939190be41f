#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0

"""Tests for the zeroflap netlink family, on a dummy device."""

import errno
import os

from lib.py import KsftSkipEx, NetNS, NlError, YnlFamily
from lib.py import cmd, defer, ip
from lib.py import ksft_eq, ksft_exit, ksft_in, ksft_raises, ksft_run
from lib.py.ynl import SPEC_PATH

NAME = f"zf{os.getpid()}"


def _family():
    try:
        return YnlFamily((SPEC_PATH / "zeroflap.yaml").as_posix(), schema="")
    except Exception as error:
        raise KsftSkipEx("no zeroflap family in this namespace") from error


def _port(family):
    return next(entry for entry in family.dump("port-get", {})
                if entry["port"]["ifname"] == NAME)


def _watch():
    """Return a socket, the id of a new port that is up, and its cleanup."""
    family = _family()
    ip(f"link add {NAME} up type dummy")
    remove = defer(ip, f"link del {NAME}")
    ifindex = ip(f"link show {NAME}", json=True)[0]["ifindex"]
    family.do("port-watch", {"ifindex": ifindex})
    return family, _port(family)["port"]["id"], remove


def _subscribe():
    listener = _family()
    listener.ntf_subscribe("health")
    return listener


def _receive(listener, port_id, types, count):
    events = []
    for ntf in listener.poll_ntf(duration=30):
        event = ntf["msg"]
        if event["port"]["id"] == port_id and event.get("type") in types:
            events.append(event)
            if len(events) == count:
                break
    ksft_eq(len(events), count)
    return events


def short_flaps_are_reported_and_replayed():
    """Each edge is an event of its own, live and in the log."""
    family, port_id, _ = _watch()
    listener = _subscribe()
    for carrier in "01" * 10:
        with open(f"/sys/class/net/{NAME}/carrier", "w", encoding="ascii") as f:
            f.write(carrier)

    edges = _receive(listener, port_id, ["link-down", "link-up"], 20)
    ksft_eq([edge["type"] for edge in edges], ["link-down", "link-up"] * 10)
    ksft_eq({edge["timing"] for edge in edges}, {"edge"})
    for down, up in zip(edges[::2], edges[1::2]):
        ksft_eq(up["down-ns"], up["boot-ns"] - down["boot-ns"])

    log = family.dump("event-get", {"seq": edges[0]["seq"]})
    for edge in edges:
        ksft_in(edge, log)


def closing_is_planned():
    """An administrator's down is told apart from a fault."""
    _, port_id, _ = _watch()
    listener = _subscribe()
    ip(f"link set {NAME} down")
    ksft_in("planned", _receive(listener, port_id, ["link-down"], 1)[0])


def port_is_followed_into_a_namespace():
    """A move keeps the port, and the end of the device removes it."""
    family, port_id, remove = _watch()
    listener = _subscribe()
    with NetNS() as netns:
        ip(f"link set {NAME} netns {netns}")
        remove.cancel()
        port = _port(family)["port"]
        ksft_eq(port["id"], port_id)
        ksft_eq(port["netns"], os.stat(f"/run/netns/{netns}").st_ino)
    _receive(listener, port_id, ["port-del"], 1)


def health_ends_with_its_publisher():
    """One socket publishes at a time, and silence is not health."""
    family, port_id, _ = _watch()
    request = {"port-id": port_id, "health": {"state": "ok"}}
    publisher = _family()
    publisher.do("health-set", request)
    ksft_eq(_port(family)["health"]["state"], "ok")
    with ksft_raises(NlError) as caught:
        family.do("health-set", request)
    ksft_eq(caught.exception.error, errno.EBUSY)

    publisher.sock.close()
    ksft_eq(_port(family)["health"]["state"], "unknown")


def groups_need_privilege():
    """Snapshots hold pages that ethtool gives only to CAP_NET_ADMIN."""
    for group in ["link", "health"]:
        listener = _family()
        os.seteuid(65534)
        try:
            with ksft_raises(PermissionError):
                listener.ntf_subscribe(group)
        finally:
            os.seteuid(0)


def main():
    """Run the tests."""
    cmd("modprobe -a zeroflap dummy", fail=False)
    ksft_run([short_flaps_are_reported_and_replayed,
              closing_is_planned,
              port_is_followed_into_a_namespace,
              health_ends_with_its_publisher,
              groups_need_privilege])
    ksft_exit()


if __name__ == "__main__":
    main()
