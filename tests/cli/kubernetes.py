# SPDX-License-Identifier: GPL-2.0-or-later
"""A cluster as the tests of zfkube use it, and a small mock of its API server."""
import copy
import http.client
import http.server
import itertools
import json
import signal
import ssl
import subprocess
import threading
from urllib.parse import parse_qs, urlsplit

from cli.conftest import ENVIRONMENT, PROGRAMS, wait_for
from cli.status_server import StatusServer, rails

NODES = "/api/v1/nodes"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/zeroflap/leases"
EVENTS = "/apis/events.k8s.io/v1/namespaces/default/events"
RULES = "/apis/resource.k8s.io/v1alpha3/devicetaintrules"
TAINT = {"key": "zeroflap.io/link-critical", "effect": "NoSchedule"}
ADMIN = "admin-token"


def make_certificate(folder):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=cluster", "-addext",
                    "subjectAltName=IP:127.0.0.1", "-keyout", folder / "key.pem", "-out",
                    folder / "ca.crt"], check=True, capture_output=True)


def is_tainted(node):
    return TAINT in node["spec"].get("taints", [])


class Api:
    """A subclass has `folder` with ca.crt, `port`, new_token(), revoke() and most_tainted()."""

    def request(self, method, path, body=None, token=ADMIN):
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=60, context=self.trust)
        kind = "strategic-merge-patch+json" if method == "PATCH" else "json"
        connection.request(method, path, body and json.dumps(body), {
            "Authorization": f"Bearer {token}", "Content-Type": f"application/{kind}"})
        return connection.getresponse()

    def call(self, method, path, body=None):
        with self.request(method, path, body) as response:
            answer = json.load(response)
            assert response.status < 300, answer
            return answer

    def items(self, path):
        return self.call("GET", path)["items"]

    def make_keys(self, folder):
        self.folder = folder
        make_certificate(folder)
        self.trust = ssl.create_default_context(cafile=folder / "ca.crt")


def merge(old, patch):
    for key, value in patch.items():
        if key == "conditions":
            by_type = {each["type"]: each for each in old.get(key, [])}
            old[key] = list((by_type | {
                each["type"]: by_type.get(each["type"], {}) | each for each in value}).values())
        elif isinstance(value, dict):
            merge(old.setdefault(key, {}), value)
        else:
            old[key] = value


class MockApi(Api):
    """`intercept` is given each call of an agent first, and may answer it."""

    def __init__(self, folder):
        self.make_keys(folder)
        self.objects = {path: {} for path in [NODES, LEASES, EVENTS, RULES]}
        self.tokens, self.numbers, self.most = {ADMIN}, itertools.count(1), 0
        self.intercept = lambda method, path: None
        self.lock = threading.RLock()
        mock = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def answer(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
                token = self.headers["Authorization"].split()[-1]
                with mock.lock:
                    status, reply = ((401, {}) if token not in mock.tokens else
                                     token != ADMIN and mock.intercept(self.command, self.path)
                                     or mock.serve(self.command, self.path, body))
                    text = json.dumps(reply).encode()
                self.send_response_only(status)
                self.send_header("Content-Length", len(text))
                self.end_headers()
                self.wfile.write(text)
            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "ca.crt", folder / "key.pem")
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.server.socket.listen(128)
        self.port = self.server.server_port
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()

    @staticmethod
    def select(store, query):
        label, _, value = query.get("labelSelector", [""])[0].partition("=")
        items = [each for each in store.values() if not label
                 or label in (has := each["metadata"]["labels"]) and value in ["", has[label]]]
        limit = int(query.get("limit", [len(items)])[0])
        return {"items": items[:limit], "metadata": {"remainingItemCount": len(items[limit:])}}

    def serve(self, method, url, body):
        path = urlsplit(url).path.removesuffix("/status")
        if path in self.objects and method == "GET":
            return 200, self.select(self.objects[path], parse_qs(urlsplit(url).query))
        number = str(next(self.numbers))
        if method == "POST":
            path += "/" + body["metadata"].setdefault("name", number)
        collection, name = path.rsplit("/", 1)
        store = self.objects.get(collection, {})
        if (name in store) == (method == "POST"):
            return 409 if name in store else 404, {"message": "no"}
        if method == "POST":
            store[name] = {"metadata": {"uid": number}, "spec": {}}
        found = store[name]
        version = body.get("preconditions", body.get("metadata", {})).get("resourceVersion")
        if version and version != found["metadata"]["resourceVersion"]:
            return 409, {"message": "it has changed"}
        if method == "DELETE":
            del store[name]
        elif method != "GET":
            merge(found, copy.deepcopy(body))
            found["metadata"]["resourceVersion"] = number
        self.most = max(self.most, sum(map(is_tainted, self.objects[NODES].values())))
        return 200, found

    def new_token(self, node):
        token = f"token-{next(self.numbers)}"
        self.tokens.add(token)
        return token

    def revoke(self, token):
        self.tokens.remove(token)

    def most_tainted(self):
        return self.most

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class Agent:
    def __init__(self, api, folder, node, daemon, interval, options):
        self.api, self.node, self.daemon = api, node, daemon
        self.folder = folder / node[:40]
        self.folder.mkdir(exist_ok=True)
        (self.folder / "ca.crt").write_bytes((api.folder / "ca.crt").read_bytes())
        (self.folder / "namespace").write_text("zeroflap")
        self.rotate_token()
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [PROGRAMS / "zfkube", "run", "--credentials", self.folder,
                 "--socket", daemon.path, f"--interval={interval}", *options], stdout=log,
                env=ENVIRONMENT | {
                    "NODE_NAME": node, "KUBERNETES_SERVICE_HOST": "127.0.0.1",
                    "KUBERNETES_SERVICE_PORT": str(api.port)})

    def rotate_token(self):
        self.token = self.api.new_token(self.node)
        (self.folder / "new").write_text(self.token)
        (self.folder / "new").replace(self.folder / "token")

    def said(self):
        return (self.folder / "log").read_text().rstrip().rpartition("\n")[2]

    def wait(self, words):
        wait_for(lambda: self.said().startswith(f"{self.node} {words}"))

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()


class Cluster:
    def __init__(self, api, folder):
        self.api, self.folder = api, folder
        self.call, self.items = api.call, api.items
        self.agents, self.daemons = [], []

    def add_node(self, name, **spec):
        room = {"cpu": "8", "memory": "8Gi", "pods": "99"}
        self.call("POST", NODES, {"metadata": {"name": name}, "spec": spec, "status": {
            "capacity": room, "allocatable": room,
            "conditions": [{"type": "Ready", "status": "True"}]}})

    def new_daemon(self, ports=rails(4)):
        self.daemons.append(StatusServer(self.folder / f"{len(self.daemons)}.sock"))
        self.daemons[-1].set(ports)
        return self.daemons[-1]

    def start(self, node, *options, daemon=None, interval="1s"):
        daemon = daemon or self.new_daemon()
        self.agents.append(Agent(self.api, self.folder, node, daemon, interval, options))
        return self.agents[-1]

    def set_at_once(self, daemon, ports):
        """All the agents look at the daemon in the same instant."""
        for agent in self.agents:
            agent.process.send_signal(signal.SIGSTOP)
        daemon.set(ports)
        for agent in self.agents:
            agent.process.send_signal(signal.SIGCONT)

    def node(self, name):
        return self.call("GET", f"{NODES}/{name}")

    def condition(self, name):
        conditions = {each["type"]: each for each in self.node(name)["status"]["conditions"]}
        assert conditions["Ready"]["status"] == "True"
        return [conditions["NetworkLinkCritical"][key] for key in ["status", "reason"]]

    def tainted(self):
        return {node["metadata"]["name"] for node in self.items(NODES) if is_tainted(node)}

    def holders(self):
        return {lease["spec"]["holderIdentity"] for lease in self.items(LEASES)}

    def devices(self):
        return sorted(rule["spec"]["deviceSelector"]["device"] for rule in self.items(RULES))

    def events(self, node):
        events = sorted(self.items(EVENTS), key=lambda event: event["eventTime"])
        return [event["reason"] for event in events if event["regarding"]["name"] == node]

    def close(self):
        running = [agent for agent in self.agents if agent.process.returncode is None]
        for agent in running:
            print(agent.said())
            agent.process.terminate()
        statuses = {agent.process.wait(60) for agent in running}
        for daemon in self.daemons:
            daemon.close()
        assert statuses <= {0}
