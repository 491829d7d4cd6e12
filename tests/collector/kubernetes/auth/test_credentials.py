"""Kubeconfigs, exec plugins and the Pod's own account."""

import json
import shutil
import sys

import pytest

from statusflow import settings
from statusflow.collector.kubernetes.auth import credentials
from statusflow.errors import UsageError

PLUGIN = """#!{python}
import json, pathlib
here = pathlib.Path(__file__).parent
with open(here / "calls", "a") as calls:
    calls.write("x")
status = {{"token": (here / "token").read_text()}}
print(json.dumps({{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}}))
"""
EXEC = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin"}}


def kubeconfig(path, *contexts, current=None, user=None):
    config = {
        "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}],
        "contexts": [{"name": name, "context": {"cluster": "c", "user": "u"}} for name in contexts],
        "users": [{"name": "u", **(user or {"user": {"token": "t"}})}],
        "current-context": current or "",
    }
    path.write_text(json.dumps(config))
    return path


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({}, [("default", "eu")]),
        ({"cluster": "prod"}, [("prod", "eu")]),
        ({"contexts": "us"}, [("us", "us")]),
        ({"contexts": "us", "cluster": "prod"}, [("prod", "us")]),
        ({"contexts": "us,eu,us", "cluster": "prod"}, [("us", "us"), ("eu", "eu")]),
    ],
)
def test_what_names_a_cluster(tmp_path, monkeypatch, flags, expected):
    files = kubeconfig(tmp_path / "a", "eu", current="eu"), kubeconfig(tmp_path / "b", "us", current="us")
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/absent:{files[0]}:{files[1]}")
    assert [(found.cluster, found.context) for found in credentials.targets(settings.load(**flags))] == expected


@pytest.mark.parametrize(
    ("write", "flags", "message"),
    [
        (lambda path: None, {}, "no such file"),
        (lambda path: path.mkdir(), {}, "Is a directory"),
        (lambda path: path.write_text(""), {}, "not a kubeconfig"),
        (lambda path: path.write_text("users:\n- token: 'hunter2\n  x: [\n"), {}, "not a kubeconfig"),
        (lambda path: kubeconfig(path, "eu", "us"), {}, "no current context. Choose with --context: it has eu, us"),
        (lambda path: kubeconfig(path, "eu"), {"contexts": "asia"}, "no context asia: it has eu"),
        (lambda path: kubeconfig(path, "eu", current="eu", user={"token": "hunter2"}), {}, "Expected key user"),
    ],
)
def test_a_wrong_kubeconfig_is_named_and_not_quoted(tmp_path, write, flags, message):
    write(tmp_path / "config")
    with pytest.raises(UsageError, match=message) as raised:
        credentials.targets(settings.load(kubeconfig=tmp_path / "config", **flags))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("server", "proxied"),
    [
        ("https://api.example.org:6443", True),
        ("https://api.inside.example.org:6443", False),
        ("https://10.96.0.1:443", False),
        ("https://192.0.2.1", True),
        ("https://127.0.0.1:6443", False),
    ],
)
def test_which_servers_go_through_the_proxy(monkeypatch, server, proxied):
    monkeypatch.setenv("https_proxy", "http://proxy.example.org:3128")
    monkeypatch.setenv("no_proxy", ".inside.example.org, 10.96.0.0/12")
    assert credentials.proxy_for(server) == ("http://proxy.example.org:3128" if proxied else None)


def test_each_context_is_a_cluster_and_one_that_is_down_stops_no_other(watch, namespace, relay, plane, tmp_path):
    namespace.cron_job("a")
    config = plane.write_kubeconfig(tmp_path / "two", eu=plane.server, us=relay.url)
    relay.cut()
    watcher = watch(kubeconfig=config, contexts=["us", "eu"]).hears("ADDED", "a").settled()
    assert watcher.states.kinds()["us", "", "discovery"] == (False, 0)

    relay.mend()
    watcher.wait_until(lambda: [event.cluster for event in watcher.events] == ["eu", "us"])


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "plugin").write_text(PLUGIN.format(python=sys.executable))
    (tmp_path / "plugin").chmod(0o700)


def test_an_exec_plugin_whose_tokens_never_work_is_not_run_for_every_try(watch, plane, plugin, tmp_path):
    (tmp_path / "token").write_text("wrong")
    watcher = watch(tuning={"login_pause": 600}, kubeconfig=plane.write_kubeconfig(tmp_path / "exec", EXEC))
    watcher.wait_until(lambda: watcher.errors("Unauthorized") >= 3)
    assert (tmp_path / "calls").read_text() == "x"


def test_an_exec_plugin_runs_again_once_when_its_token_is_refused(watch, namespace, relay, plane, plugin, tmp_path):
    (tmp_path / "token").write_text(plane.token)
    watcher = watch(kubeconfig=plane.write_kubeconfig(tmp_path / "exec", EXEC, local=relay.url), kinds=None).settled()
    assert (tmp_path / "calls").read_text() == "x"

    (tmp_path / "token").write_text(namespace.account("next", "*"))
    relay.revoked = plane.token
    relay.cut()
    relay.mend()
    namespace.cron_job("a")

    # The new account may not see its Namespace.
    only_problem = [f"default: no permission to list and watch namespaces in {namespace.name}"]
    watcher.hears("ADDED", "a").wait_until(lambda: watcher.states.problems() == only_problem)
    assert (tmp_path / "calls").read_text() == "xx"
    assert not watcher.errors("Unauthorized")


def test_a_missing_exec_plugin_is_named(watch, plane, tmp_path):
    watcher = watch(kubeconfig=plane.write_kubeconfig(tmp_path / "exec", EXEC)).settled()
    assert watcher.states.problems() == [
        f"default: cannot get credentials: {tmp_path}/plugin: No such file or directory"
    ]


def test_in_a_pod_a_rotated_token_is_read_at_the_first_401(watch, namespace, plane, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(plane.port))
    shutil.copy(plane.certificate, tmp_path / "ca.crt")
    (tmp_path / "token").write_text("expired")
    namespace.cron_job("a")
    watcher = watch(tuning={"account_folder": tmp_path}, kubeconfig=None).settled()
    assert "401" in watcher.states.problems()[0]

    (tmp_path / "token").write_text(namespace.account("pod", "cronjobs") + "\n")
    watcher.hears("ADDED", "a")


def test_a_client_certificate(watch, namespace, plane, tmp_path):
    key, certificate = tmp_path / "user.key", tmp_path / "user.crt"
    plane.openssl(
        "req", "-newkey", "rsa:2048", "-nodes", "-subj", "/O=system:masters/CN=u", "-keyout", key, "-out", "r"
    )
    plane.openssl(
        "x509", "-req", "-in", "r", "-CA", "server.crt", "-CAkey", "server.key", "-set_serial", "2", "-out", certificate
    )
    namespace.cron_job("a")
    user = {"client-certificate": "user.crt", "client-key": "user.key"}
    watch(kubeconfig=plane.write_kubeconfig(tmp_path / "config", user)).hears("ADDED", "a")


def test_a_server_that_is_not_trusted_is_refused(watch, plane, tmp_path):
    config = json.loads(plane.kubeconfig.read_text())
    del config["clusters"][0]["cluster"]["certificate-authority"]
    (tmp_path / "config").write_text(json.dumps(config))
    assert "certificate is not trusted" in watch(kubeconfig=tmp_path / "config").settled().states.problems()[0]
