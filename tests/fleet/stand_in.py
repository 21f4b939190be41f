# SPDX-License-Identifier: GPL-2.0-or-later
"""A stand-in for a daemon, so that "zffleet push" can send the records of many hosts at once."""
import contextlib
import json
import socket
import tempfile
import threading

from simulation import stamp


def serve(listener, records):
    """Answers one push. Its samples come with the events, which is all the same to it."""
    with listener.accept()[0] as connection:
        pending = b""
        while data := connection.recv(65536):
            *calls, pending = (pending + data).split(b"\0")
            for call in map(json.loads, calls):
                asked = call.get("parameters", {})
                after = asked.get("after", 0)
                page = records[after:after + 500] if asked.get("kinds") == ["events"] else []
                reply = {"records": page, "cursor": after + len(page), "more": bool(page),
                         "daemon": {"host": records[0]["host"], "time": stamp(0)}}
                connection.sendall(json.dumps({"parameters": reply}).encode() + b"\0")


@contextlib.contextmanager
def daemon_with(records):
    """Gives the arguments for one push."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/daemon")
        listener.listen()
        ordered = sorted(records, key=lambda record: (record["host"], record["seq"]))
        threading.Thread(target=serve, args=(listener, ordered), daemon=True).start()
        yield "push", "--socket", listener.getsockname(), "--after", "0"
