# SPDX-License-Identifier: GPL-2.0-or-later
"""A stand-in for the daemon, which answers every call with a Status that the test chooses."""
import contextlib
import json
import socket
import threading


def rail(n, state="ok", **keys):
    return {"port": f"eth{n}", "port_id": f"pci/0000:{0x18 + n:02x}:00.0/p0", "link": "up",
            "rdma": f"mlx5_{n}/1", "speed_mbps": 400000, "full_mbps": 400000, "state": state,
            "reasons": [] if state == "ok" else ["it flaps"]} | keys


def rails(count, *critical):
    return [rail(n, "critical" if n in critical else "ok") for n in range(count)]


class StatusServer:
    """While `status` is None, it hangs up without an answer."""

    def __init__(self, path):
        self.path, self.status = path, None
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(path))
        self.listener.listen(128)
        threading.Thread(target=self.serve, daemon=True).start()

    def set(self, ports, expectations=(), **daemon):
        self.status = {"daemon": daemon, "ports": ports, "expectations": expectations}

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                with self.listener.accept()[0] as client, contextlib.suppress(OSError):
                    client.recv(4096)
                    if status := self.status:
                        client.sendall(json.dumps({"parameters": status}).encode() + b"\0")

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
