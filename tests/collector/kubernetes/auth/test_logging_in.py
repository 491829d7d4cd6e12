"""Proxies, OIDC, a plugin's prompt and impersonation, each with a stand-in on loopback."""

import asyncio
import json
import select
import signal
import socket
import socketserver
import ssl
import sys
import threading
from contextlib import closing, suppress

import psutil
import pytest
import yaml

from statusflow.collector.kubernetes.auth import credentials
from tests.support.issuer import Issuer
from tests.support.programs import Process, has_ended, wait_for

WAITING_PLUGIN = """
import subprocess, sys
helper = subprocess.Popen(["sleep", "600"])
print("Open the page and enter the code ABC; helper", helper.pid, file=sys.stderr, flush=True)
helper.wait()
"""


@pytest.fixture
def proxy(plane):
    """It speaks SOCKS 5 and HTTP's CONNECT, notes what it is asked for, and leads to the API server alone."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            if (opening := client.recv(4096)).startswith(b"\x05"):
                client.sendall(b"\x05\x00")
                server.asked.append(("socks5", client.recv(4096)[5:-2].decode()))
                client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            else:
                server.asked.append(("http", opening.split()[1].decode().partition(":")[0]))
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(("127.0.0.1", plane.port)) as upstream, suppress(OSError):
                while data := (ready := select.select([client, upstream], [], [])[0][0]).recv(65536):
                    (upstream if ready is client else client).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.asked, server.address = True, [], f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def behind_a_name(plane, path, **cluster):
    """Only the proxy knows where that name leads."""
    config = json.loads(plane.kubeconfig.read_text())
    config["clusters"][0]["cluster"] |= {"server": "https://api.invalid", "tls-server-name": "127.0.0.1", **cluster}
    path.write_text(json.dumps(config))
    return path


@pytest.mark.parametrize("scheme", ["socks5", "http"])
@pytest.mark.parametrize("is_variable", [False, True])
def test_a_proxy(watch, namespace, plane, proxy, tmp_path, monkeypatch, scheme, is_variable):
    monkeypatch.setenv("https_proxy", f"{scheme}://{proxy.address}" if is_variable else "")
    monkeypatch.setenv("no_proxy", "")
    named = {} if is_variable else {"proxy-url": f"{scheme}://{proxy.address}"}
    namespace.cron_job("a")

    watch(kubeconfig=behind_a_name(plane, tmp_path / "config", **named)).hears("ADDED", "a")
    assert set(proxy.asked) == {(scheme, "api.invalid")}


def test_loopback_needs_no_proxy_and_a_netrc_has_no_say(watch, namespace, plane, proxy, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login anonymous password me\n")
    for variable in {
        "NETRC": str(tmp_path / "netrc"),
        "https_proxy": f"http://{proxy.address}",
        "no_proxy": "",
    }.items():
        monkeypatch.setenv(*variable)
    namespace.cron_job("a")

    watch(kubeconfig=plane.kubeconfig).hears("ADDED", "a")
    assert proxy.asked == []


def test_impersonation_has_the_rights_of_whom_it_names(watch, namespace, plane, tmp_path):
    namespace.create("roles", "r", rules=[{"apiGroups": ["batch"], "resources": ["*"], "verbs": ["list", "watch"]}])
    group = {"kind": "Group", "name": "on-call"}
    namespace.create("rolebindings", "r", roleRef={"kind": "Role", "name": "r"}, subjects=[group])
    namespace.cron_job("a")
    user = {"token": plane.token, "as": "guest", "as-user-extra": {"example.org/why": ["testing"]}}

    alone = watch(kubeconfig=plane.write_kubeconfig(tmp_path / "guest", user)).settled()
    assert "no permission to list and watch cronjobs" in alone.states.problems()[0]
    watch(kubeconfig=plane.write_kubeconfig(tmp_path / "grouped", user | {"as-groups": ["a", "on-call"]})).hears(
        "ADDED", "a"
    )


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_plugins_prompt_is_shown_and_the_plugin_ends_with_the_command(plane, tmp_path, how):
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-c", WAITING_PLUGIN],
    }
    command = Process(tmp_path, "live", "--kubeconfig", plane.write_kubeconfig(tmp_path / "exec", {"exec": plugin}))
    command.wait_until(lambda: "enter the code ABC" in command.stderr and command.stderr.endswith("\n"), "the prompt")
    helper = psutil.Process(int(command.stderr.split()[-1]))
    started = [helper, helper.parent()]

    command.stop(how)

    wait_for(lambda: all(map(has_ended, started)), "the plugin to end")


@pytest.fixture
def oidc(plane, tmp_path):
    """An issuer, and a way to log in with a kubeconfig whose id-token has run out."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(plane.certificate, plane.folder / "server.key")
    with closing(Issuer(tls)) as issuer:

        def write(**more):
            config = {"idp-issuer-url": issuer.url, "client-id": "kubectl", "client-secret": issuer.secret, **more}
            config |= {"id-token": issuer.token("kubectl", lifetime=-5), "refresh-token": issuer.refresh_token}
            path = plane.write_kubeconfig(tmp_path / "oidc", {"auth-provider": {"name": "oidc", "config": config}})
            path.chmod(0o600)
            return path

        yield issuer, write


def log_in(path):
    return asyncio.run(credentials.ClusterTarget("default", (path,), "local").log_in()).configuration.api_key[
        "BearerToken"
    ]


def test_a_refresh_token_goes_to_no_issuer_that_is_not_trusted(oidc):
    issuer, write = oidc
    with pytest.raises(credentials.RequestFailure, match="certificate that is not trusted"):
        log_in(write())
    assert issuer.requests == 0


def test_refreshed_tokens_are_saved_for_kubectl(oidc, plane):
    issuer, write = oidc
    odd = {"account": "012345678901", "answer": "y", "size": "1e3", "flag": "no"}
    path = write(**{"idp-certificate-authority": str(plane.certificate)}, **odd)

    assert log_in(path) == (token := log_in(path))
    saved = yaml.safe_load(path.read_text())["users"][0]["user"]["auth-provider"]["config"]
    assert (f"Bearer {saved['id-token']}", saved["refresh-token"]) == (token, issuer.refresh_token)
    assert (len(issuer.issued), path.stat().st_mode & 0o777) == (2, 0o600)
    as_kubectl_reads_it = json.loads(
        plane.kubectl("config", "view", "--raw", "-o", "json", "--kubeconfig", path).stdout
    )
    assert as_kubectl_reads_it["users"][0]["user"]["auth-provider"]["config"] == saved


def test_a_login_expires_with_its_id_token(oidc, plane):
    issuer, write = oidc
    target = credentials.ClusterTarget(
        "default", (write(**{"idp-certificate-authority": str(plane.certificate)}),), "local"
    )
    assert asyncio.run(target.log_in()).expires_at == issuer.issued[-1]["exp"]


def test_tokens_that_cannot_be_saved_are_kept_and_that_is_said(oidc, plane, caplog):
    issuer, write = oidc
    issuer.lifetime = 1
    path = write(**{"idp-certificate-authority": str(plane.certificate)})
    path.with_suffix(".lock").touch()

    log_in(path), log_in(path)

    assert (len(issuer.issued), "are not saved" in caplog.text) == (3, True)
