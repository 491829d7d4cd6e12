"""Credentials are renewed as in client-go, also where no 401 asks for it: behind a proxy that ends TLS itself."""

import asyncio
import json
import re
import socket
import socketserver
import ssl
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from statusflow.collector.kubernetes.api import Api
from statusflow.collector.kubernetes.auth.credentials import ClusterTarget
from statusflow.collector.kubernetes.failures import RequestFailure
from statusflow.collector.kubernetes.watch.tuning import USUAL
from tests.support.programs import wait_for

VERSION = "client.authentication.k8s.io/v1"
PEM = serialization.Encoding.PEM


def issue(plane, name, seconds=3600):
    """A client certificate from the cluster's CA, and its key."""
    authority = x509.load_pem_x509_certificate(plane.certificate.read_bytes())
    signer = serialization.load_pem_private_key((plane.folder / "server.key").read_bytes(), None)
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    certificate = x509.CertificateBuilder(
        authority.subject,
        x509.Name.from_rfc4514_string(f"CN={name}"),
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(hours=1),
        now + timedelta(seconds=seconds),
    ).sign(signer, hashes.SHA256())
    private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(PEM).decode(), private.decode()


@pytest.fixture
def gate(plane):
    """It checks a client's certificate in the handshake, notes who asks, and passes one request to the API server."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=plane.certificate)
    tls.load_cert_chain(plane.certificate, plane.folder / "server.key")
    tls.verify_mode = ssl.CERT_OPTIONAL
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), tls.wrap_socket(self.request, True, False) as client:
                try:
                    client.do_handshake()
                except ssl.SSLCertVerificationError:
                    server.seen.append("refused")
                    while socket.socket.recv(client, 65536):  # to close on unread bytes would discard the alert
                        pass
                    return
                request, peer = client.recv(65536).decode(), client.getpeercert()
                server.seen.append(peer["subject"][0][0][1] if peer else re.search(r"Bearer (\S+)", request)[1])
                body = plane.request("GET", request.split()[1])
                client.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(body) + body)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.seen, server.tls = True, [], tls
        server.url = f"https://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def connect(plane, gate, tmp_path):
    """Gives a function that makes some requests at once through the gate, and returns whom the gate saw."""
    with asyncio.Runner() as runner:
        made = []

        def start(user=None, target=None, login_pause=0):
            kubeconfig = plane.write_kubeconfig(tmp_path / "config", user, local=gate.url)
            api = Api(
                target or ClusterTarget("default", (kubeconfig,), "local"), replace(USUAL, login_pause=login_pause)
            )
            made.append(api)

            async def ask(times):
                gate.seen.clear()
                for body in await asyncio.gather(*(api.get("/version") for _ in range(times))):
                    assert "gitVersion" in json.loads(body)
                return set(gate.seen)

            return lambda times=1: runner.run(ask(times))

        yield start
        for api in made:
            runner.run(api.close())


class Plugin:
    def __init__(self, plane, folder):
        self._plane, self._answer, self._calls = plane, folder / "answer", folder / "calls"
        script = f"cat {self._answer} && echo >> {self._calls}"
        self.user = {"exec": {"apiVersion": VERSION, "command": "sh", "args": ["-c", script]}}

    def gives(self, name, seconds=3600, *, tells_when=True):
        certificate, key = issue(self._plane, name, seconds)
        status = {"clientCertificateData": certificate, "clientKeyData": key}
        self._end = x509.load_pem_x509_certificate(certificate.encode()).not_valid_after_utc
        self.prints(status | ({"expirationTimestamp": f"{self._end:%FT%TZ}"} if tells_when else {}))

    def prints(self, status):
        self._answer.write_text(json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": status}))

    def wait_for_expiry(self):
        wait_for(lambda: time.time() > self._end.timestamp() + 1, "the certificate to expire")

    @property
    def calls(self):
        return len(self._calls.read_text())


@pytest.fixture
def plugin(plane, tmp_path):
    return Plugin(plane, tmp_path)


def test_a_plugin_runs_again_once_when_its_certificate_has_expired(connect, plugin):
    plugin.gives("first", 4)
    ask = connect(plugin.user)
    assert ask(3) == {"first"}

    plugin.wait_for_expiry()
    plugin.gives("second")

    assert (ask(3), ask(), plugin.calls) == ({"second"}, {"second"}, 2)


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_certificate_that_the_handshake_refuses_is_named_and_replaced(connect, gate, plugin, version):
    gate.tls.maximum_version = version
    plugin.gives("expired", -60, tells_when=False)
    ask = connect(plugin.user)
    with pytest.raises(RequestFailure, match="it refuses the client certificate"):
        ask()

    plugin.gives("valid", tells_when=False)

    assert ask() == {"refused", "valid"}


def test_a_plugin_whose_clock_is_behind_is_not_run_for_every_request(connect, plugin):
    plugin.prints({"token": "a", "expirationTimestamp": "2020-01-01T00:00:00Z"})
    ask = connect(plugin.user, login_pause=600)
    assert (ask(), ask(), plugin.calls) == ({"a"}, {"a"}, 1)


def test_a_plugin_that_fails_to_renew_is_the_error(connect, plugin):
    plugin.prints({"token": "a", "expirationTimestamp": "2020-01-01T00:00:00Z"})
    ask = connect(plugin.user)
    ask()
    plugin.prints({})
    with pytest.raises(RequestFailure, match="gave neither a token nor a certificate"):
        ask()


def test_renewals_leave_no_key_on_disk_and_no_file_open(plane, plugin, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    target = ClusterTarget("default", (plane.write_kubeconfig(tmp_path / "config", plugin.user),), "local")
    for name in "ab":
        plugin.gives(name)
        asyncio.run(target.log_in())
    assert [*scratch.iterdir(), *(one for one in psutil.Process().open_files() if str(scratch) in one.path)] == []


def test_a_certificate_is_read_again_once_its_key_is_there_too(connect, plane, tmp_path):
    certificate, key = tmp_path / "user.crt", tmp_path / "user.key"
    old, new = issue(plane, "old"), issue(plane, "new")
    certificate.write_text(old[0]), key.write_text(old[1])
    ask = connect({"client-certificate": certificate.name, "client-key": key.name})
    assert ask() == {"old"}

    certificate.write_text(new[0])
    assert ask() == {"old"}
    key.write_text(new[1])
    assert ask() == {"new"}


@pytest.mark.parametrize("where", ["kubeconfig", "pod"])
def test_the_files_of_a_token_and_a_ca_are_read_again(connect, gate, plane, tmp_path, monkeypatch, where):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(gate.server_address[1]))
    token, authority, trusted = tmp_path / "token", tmp_path / "ca.crt", plane.certificate.read_text()
    token.write_text("old\n"), authority.write_text(issue(plane, "another CA")[0])
    with monkeypatch.context() as patch:
        patch.setattr(plane, "certificate", authority)
        ask = connect({"tokenFile": "token"}, ClusterTarget("default", account=tmp_path) if where == "pod" else None)
    with pytest.raises(RequestFailure, match="certificate is not trusted"):
        ask()

    authority.write_text(trusted)
    assert ask() == {"old"}
    token.write_text("")
    assert ask() == {"old"}
    token.write_text("newer\n")
    assert ask() == {"newer"}


def test_a_token_file_comes_before_the_token_beside_it(connect, tmp_path):
    ask = connect({"token": "inline", "tokenFile": "token"})
    assert ask() == {"inline"}
    (tmp_path / "token").write_text("filed")
    assert ask() == {"filed"}
