"""A real Kubernetes control plane on loopback. It has no kubelet, so tests write Pods' statuses as one would."""

import json
import secrets
import shutil
import ssl
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager

from statusflow.kafka.broker import free_ports
from tests.support.programs import need, wait_for

_PROGRAMS = ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl", "openssl")
_CONTROLLERS = "deployment,replicaset,serviceaccount,garbagecollector"


class ControlPlane:
    def __init__(self, folder, controllers=(), flags=(), token=None):
        """`controllers` run beside the usual ones, and `flags` are for their manager."""
        self.folder = folder
        self._manager_flags = (f"--controllers={','.join((_CONTROLLERS, *controllers))}", *flags)
        self._programs = {name: need(name) for name in _PROGRAMS}
        self._running = {}
        self._etcd_port, self._peer_port, self.port = free_ports(3)
        self.etcd_address = f"127.0.0.1:{self._etcd_port}"
        self.server = f"https://127.0.0.1:{self.port}"
        self.certificate = folder / "server.crt"
        self.token = token or secrets.token_hex(16)
        self.kubeconfig = self.write_kubeconfig(folder / "admin.kubeconfig")

    @contextmanager
    def running(self):
        """A start that fails half way leaves no process behind either."""
        try:
            yield self.start()
        finally:
            self.kill()

    def start(self):
        self.openssl("genrsa", "-out", "accounts.key", "2048")
        self.openssl(
            *("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=test"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "server.key", "-out", "server.crt"),
        )
        self.tls = ssl.create_default_context(cafile=self.certificate)
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.tls)
        self._opener = urllib.request.build_opener(*handlers)
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")

        self._start_etcd()
        self.start_api_server()
        shared = (f"--kubeconfig={self.kubeconfig}", "--secure-port=0", "--leader-elect=false")
        self._run("kube-scheduler", *shared)
        self._run("kube-controller-manager", *shared, *self._manager_flags, "--flex-volume-plugin-dir=flex")
        self.add_node("node-1")
        return self

    def add_node(self, name, labels=None):
        room = {"cpu": "64", "memory": "256Gi", "pods": "500"}
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        self.create("/api/v1/nodes", {"metadata": {"name": name, "labels": labels or {}}, "status": status})
        self.patch(f"/api/v1/nodes/{name}", {"spec": {"taints": None}})

    def _start_etcd(self):
        clients, peers = f"http://127.0.0.1:{self._etcd_port}", f"http://127.0.0.1:{self._peer_port}"
        self._run(
            *("etcd", "--data-dir=etcd", f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"),
            *(f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"),
            f"--initial-cluster=default={peers}",
        )

    def back_up(self):
        command = [need("etcdctl"), f"--endpoints=127.0.0.1:{self._etcd_port}", "snapshot", "save", "backup.db"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def restore(self):
        self.kill()
        shutil.rmtree(self.folder / "etcd")
        peers = f"http://127.0.0.1:{self._peer_port}"
        flags = ("--data-dir=etcd", f"--initial-cluster=default={peers}", f"--initial-advertise-peer-urls={peers}")
        command = [need("etcdctl"), "snapshot", "restore", "backup.db", *flags]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        self._start_etcd()
        self.start_api_server()

    def start_api_server(self, seconds=180):
        self._run(
            *("kube-apiserver", f"--etcd-servers=http://127.0.0.1:{self._etcd_port}", f"--secure-port={self.port}"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            *("--cert-dir=.", "--tls-cert-file=server.crt", "--tls-private-key-file=server.key"),
            *("--client-ca-file=server.crt", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC"),
            *("--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key"),
            *(f"--service-account-issuer={self.server}", "--service-cluster-ip-range=10.96.0.0/16"),
            "--feature-gates=WatchList=false",  # it needs a newer etcd
            # These come straight from etcd, so that `compact` expires their watches and pages.
            "--watch-cache-sizes=deployments.apps#0,cronjobs.batch#0",
        )

        def ready():
            for name, process in self._running.items():
                assert process.poll() is None, (self.folder / f"{name}.log").read_text()[-3000:]
            try:
                return self.request("GET", "/readyz")
            except (OSError, AssertionError):
                return False

        wait_for(ready, "the API server", seconds)

    def _run(self, name, *flags):
        with open(self.folder / f"{name}.log", "ab") as log:
            self._running[name] = subprocess.Popen(
                [self._programs[name], *flags], cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def kill(self, *names):
        for name in names or list(self._running):
            process = self._running.pop(name)
            process.kill()
            process.wait()

    def openssl(self, *arguments):
        subprocess.run([self._programs["openssl"], *arguments], cwd=self.folder, check=True, capture_output=True)

    def kubectl_command(self, *arguments):
        own = f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'cache'}"
        return [self._programs["kubectl"], *own, *map(str, arguments)]

    def kubectl(self, *arguments):
        done = subprocess.run(self.kubectl_command(*arguments), capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done

    def write_kubeconfig(self, path, user=None, **servers):
        """A context for each of `servers`; the first is the current one."""
        servers = servers or {"local": self.server}
        trust = {"certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": next(iter(servers)),
            "clusters": [{"name": name, "cluster": {"server": url, **trust}} for name, url in servers.items()],
            "contexts": [{"name": name, "context": {"cluster": name, "user": "user"}} for name in servers],
            "users": [{"name": "user", "user": user or {"token": self.token}}],
        }
        path.write_text(json.dumps(config))
        return path

    def request(self, method, path, body=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        try:
            request = urllib.request.Request(self.server + path, data, headers, method=method)
            with self._opener.open(request, timeout=60) as response:
                return response.read()
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{method} {path}: {error.code} {error.read().decode()}") from None

    def get(self, path):
        return json.loads(self.request("GET", path))

    def create(self, path, body):
        return json.loads(self.request("POST", path, body))

    def patch(self, path, body):
        return json.loads(self.request("PATCH", path, body))

    def delete(self, path):
        self.request("DELETE", f"{path}?gracePeriodSeconds=0")

    def compact(self):
        """Makes etcd forget all that has happened so far."""
        self.create("/api/v1/namespaces/kube-system/configmaps", {"metadata": {"generateName": "mark-"}})
        mark = self.create("/api/v1/namespaces/kube-system/configmaps", {"metadata": {"generateName": "mark-"}})
        body = json.dumps({"revision": mark["metadata"]["resourceVersion"], "physical": True}).encode()
        self._opener.open(f"http://127.0.0.1:{self._etcd_port}/v3/kv/compaction", body, timeout=60).close()

    def install(self, group, kind, version="v1", *, status=False):
        """A CRD that takes any object. Returns its path."""
        name, path = f"{kind.lower()}s.{group}", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        if status:
            spec["versions"][0]["subresources"] = {"status": {}}
        approval = {"api-approved.kubernetes.io": "unapproved, for tests"}  # a group under k8s.io needs one
        self.create(path, {"metadata": {"name": name, "annotations": approval}, "spec": spec})

        def established():
            conditions = self.get(f"{path}/{name}")["status"].get("conditions") or ()
            return any(found["type"] == "Established" and found["status"] == "True" for found in conditions)

        wait_for(established, name)
        return f"{path}/{name}"
