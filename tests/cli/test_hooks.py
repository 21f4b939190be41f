# SPDX-License-Identifier: GPL-2.0-or-later
"""The example address_hook, in a network namespace of its own."""
import json
import subprocess
from pathlib import Path

HOOK = Path(__file__).resolve().parents[2] / "contrib/hooks/addresses.sh"


def test_addresses_and_routes_reach_a_link_that_has_no_carrier_yet():
    request = {"links": ["child"], "addresses": ["192.0.2.1/24", "2001:db8::1/64"], "routes": [
        {"to": "0.0.0.0/0", "via": "192.0.2.2", "src": "192.0.2.1", "table": 7, "metric": 0},
        {"to": "::/0", "via": "2001:db8::2", "src": "2001:db8::1", "table": 7, "metric": 9}]}
    done = subprocess.run(
        ["unshare", "--map-root-user", "--net", "sh", "-ec",
         'ip link add child type veth; ip link set child up; "$0"; ip -json route show table all',
         HOOK], input=json.dumps(request), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [route["prefsrc"] for route in json.loads(done.stdout) if route.get("table") == "7"] == [
        "192.0.2.1", "2001:db8::1"]
