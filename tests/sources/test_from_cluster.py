"""`--direct` and `wait`, on a real control plane."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import statusflow as api
from statusflow.model.times import format_time
from tests.notify.stand_ins import StandIns
from tests.support.programs import Process, environment, http_get, need, statusflow, wait_for

NO_BROKER = {"STATUSFLOW_BOOTSTRAP_SERVERS": "127.0.0.1:1"}


@pytest.fixture
def env(plane):
    return NO_BROKER | {"KUBECONFIG": str(plane.kubeconfig)}


@pytest.fixture
def start(tmp_path, env):
    started = []

    def start(*arguments, more=None):
        started.append(Process(tmp_path, *arguments, env=env | (more or {})))
        return started[-1]

    yield start
    for process in started:
        process.kill()


def broken(namespace, name, **labels):
    namespace.deployment(name, labels=labels)
    (pod,) = namespace.pods_of(name)
    wait_for(lambda: namespace.plane.get(namespace.path("pods", pod["name"]))["spec"].get("nodeName"))
    namespace.set_pod(pod["name"], "ImagePullBackOff", "no such tag")
    return pod["name"]


def set_image(namespace, name, image):
    template = {"spec": {"containers": [{"name": "app", "image": image}]}}
    return namespace.patch("deployments", name, {"spec": {"template": template}})["metadata"]["generation"]


def test_a_pattern_is_not_taken_for_a_namespace_or_a_name(namespace, env):
    name = f"web-{namespace.name}"
    broken(namespace, name)
    for arguments, expected in [
        ([f"deploy/{name}", "-n", f"{namespace.name}*", "--cluster", "!other"], [name]),
        ([f"deploy/*-{namespace.name}"], [name]),
        ([f"deploy/{name}", "-n", f"!{namespace.name}"], []),
    ]:
        lines = statusflow("get", "--direct", *arguments, "-o", "json", env=env).stdout.splitlines()
        assert [json.loads(line)["resource"]["name"] for line in lines] == expected


def test_questions_are_answered_with_no_broker_from_the_one_namespace_that_they_need(namespace, env):
    name = f"web-{namespace.name}"
    pod = broken(namespace, name)
    done = statusflow("why", "--direct", f"deploy/{name}", "--log-level", "debug", env=env)
    assert done.stdout.startswith(f"Deployment {namespace.name}/{name} is Degraded\n")
    assert f"Pod {pod}, container app, on Node node-1" in done.stdout

    quiet = statusflow("why", "--direct", f"pod/{pod}", env=env)
    assert (quiet.stdout.startswith(f"Pod {pod} is the first cause of Deployment"), quiet.stderr) == (True, "")
    records = statusflow("get", "--direct", "deploy", "-n", namespace.name, "-o", "json", env=env).stdout.splitlines()
    assert [json.loads(record)["health"] for record in records] == ["Degraded"]
    assert f"{name} is Degraded" in statusflow("incidents", "--direct", "-n", namespace.name, env=env).stdout
    absent = statusflow("why", "--direct", "deploy/absent", env=env, check=False)
    assert (absent.returncode, "no root deploy/absent" in absent.stderr) == (1, True)


def test_kubectl_finds_the_plugin_and_a_role_for_one_namespace_is_enough(namespace, plane, tmp_path):
    broken(namespace, "web")
    kubeconfig = plane.write_kubeconfig(tmp_path / "own", {"token": namespace.account("me", "*")})
    env = environment(NO_BROKER | {"KUBECONFIG": str(kubeconfig)})
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])

    def kubectl(*arguments):
        return subprocess.run([need("kubectl"), *arguments], env=env, capture_output=True, text=True, check=True).stdout

    kubectl("config", "set-context", "--current", "--namespace", namespace.name)
    assert "ImagePullBackOff: no such tag" in kubectl("statusflow", "why", "deploy/web")
    assert f"{namespace.name}/web" in kubectl("statusflow", "get")


def test_with_no_broker_the_error_suggests_direct_if_there_is_a_kubeconfig(env):
    for command in (["get"], ["serve"], ["wait", "deploy/web", "--generation", 1]):
        assert "add --direct" in statusflow(*command, env=env, check=False).stderr
    assert "--direct" not in statusflow("get", env=NO_BROKER, check=False).stderr
    assert "--direct" not in statusflow("tail", env=env, check=False).stderr


def test_wait_passes_a_good_rollout_and_fails_a_bad_one_with_its_cause(namespace, start):
    def wait(*more):
        return start("wait", "--direct", "deploy/web", "-n", namespace.name, "--grace", "1s", *more)

    namespace.deployment("web"), namespace.roll_out("web")
    set_image(namespace, "web", "app:2")
    good, impatient, stopped = wait(), wait("--timeout", "6s"), wait()
    for process in (good, stopped):
        process.wait_until(lambda process=process: "is Progressing" in process.stderr, "progress")
    assert (impatient.popen.wait(60), "time ran out after 6 s" in impatient.stderr) == (1, True)
    assert stopped.stop(signal.SIGTERM) == 130
    namespace.roll_out("web")
    assert (good.popen.wait(60), good.stdout) == (0, f"Deployment {namespace.name}/web is Healthy\n")

    (old,) = namespace.pods_of("web")
    set_image(namespace, "web", "app:typo")
    bad = wait()
    (new,) = (pod for pod in namespace.pods_of("web", 2) if pod["name"] != old["name"])
    namespace.set_pod(new["name"], "ImagePullBackOff", "no such tag")
    assert bad.popen.wait(60) == 1
    assert "Cause:   ImagePullBackOff: no such tag" in bad.stdout
    assert "is Degraded, still serving" in bad.stderr.splitlines()[-1]
    # The grace ends between two answers of a quiet cluster, which is no reason for doubt.
    assert "outdated" not in bad.stderr


def test_wait_outlasts_an_api_server_that_is_away_at_its_start(namespace, relay, start):
    namespace.deployment("web"), namespace.roll_out("web")
    relay.cut()
    waiting = start("wait", "--direct", f"deploy/{namespace.name}/web", "--kubeconfig", relay.kubeconfig)
    waiting.wait_until(lambda: "Trying again" in waiting.stderr, "its first try")
    relay.mend()
    assert waiting.popen.wait(60) == 0


def test_python_waits_too(namespace, plane):
    def wait(target, **more):
        return asyncio.run(api.wait(target, namespace=namespace.name, direct=True, kubeconfig=plane.kubeconfig, **more))

    broken(namespace, "web")
    assert wait("deploy/web", health="degraded").causes[0].reason == "ImagePullBackOff"
    with pytest.raises(api.WaitFailed, match="no such tag") as raised:
        wait("deploy/web", grace="1s")
    assert raised.value.record.health == "Degraded"
    with pytest.raises(api.WaitFailed, match="does not exist"):
        wait("deploy/absent")
    assert wait("deploy/absent", health=api.Health.DELETED) is None


def test_through_kafka_wait_does_not_pass_on_the_record_from_before_the_edit(namespace, plane, pipeline):
    def collect():
        return pipeline.start("collect", "--port", 0, "--kubeconfig", plane.kubeconfig, "-n", namespace.name)

    pipeline.worker()
    collector = collect()
    namespace.deployment("web"), namespace.roll_out("web")
    assert "is Healthy" in pipeline.run("wait", "deploy/web", "--generation", 1).stdout
    assert "--generation N" in pipeline.run("wait", "deploy/web", check=False).stderr

    collector.stop()
    generation = set_image(namespace, "web", "app:2")
    ways = ("--generation", generation), ("--kubeconfig", plane.kubeconfig)
    waits = [pipeline.start("wait", f"deploy/{namespace.name}/web", *way) for way in ways]
    for process in waits:
        process.wait_until(lambda process=process: "generation 1 only, not yet 2" in process.stderr, "progress")
    collect(), namespace.roll_out("web")
    assert [process.popen.wait(60) for process in waits] == [0, 0]


def test_one_process_serves_the_page_and_notifies_and_a_restart_repeats_nothing(namespace, start, tmp_path, request):
    services = StandIns()
    request.addfinalizer(services.close)
    more = services.configured(tmp_path, "webhook", more='hold = "1s"') | {"XDG_STATE_HOME": str(tmp_path)}
    command = ("serve", "--direct", "--notify", "--port", 0, "-n", namespace.name)
    serve = start(*command, more=more).wait_until_ready()
    pod = broken(namespace, "web", team="ads")
    (opened,) = wait_for(lambda: services.taken["webhook"], lambda: serve.stderr)
    (listed,) = json.loads(http_get(f"{serve.url}/api/v1/incidents?label=team=ads")[1])["items"]
    assert opened["data"]["link"] == f"{serve.url}/?incident={listed['id']}"
    story = json.loads(http_get(f"{serve.url}/api/v1/incidents/{listed['id']}")[1])
    assert story["incident"]["title"] == listed["title"]
    assert (
        "another process is using it"
        in statusflow(
            "notify",
            "--direct",
            "--port",
            0,
            "-n",
            namespace.name,
            env=more | {"KUBECONFIG": str(namespace.plane.kubeconfig)},
            check=False,
        ).stderr
    )

    serve.wait_until(lambda: "webhook: opened" in serve.stderr, "the delivery to be stored")
    serve.kill()
    serve = start(*command, more=more).wait_until_ready()
    wait_for(lambda: "statusflow_notify_active 1" in http_get(f"{serve.url}/metrics")[1])
    namespace.set_pod(pod)
    wait_for(lambda: len(services.taken["webhook"]) > 1)
    assert [event["type"].rpartition(".")[2] for event in services.taken["webhook"]] == ["opened", "resolved"]


@pytest.mark.parametrize("command", [("serve", "--direct", "--port", 0), ("live",)], ids=["serve", "live"])
def test_the_history_goes_on_after_a_restart_and_shows_the_gap(namespace, start, tmp_path, command):
    path = tmp_path / "history.db"

    def healths(*arguments):
        lines = statusflow(*arguments, "--history", path, "-o", "json", check=False).stdout.splitlines()
        records = [found.get("data", found) for found in map(json.loads, lines)]
        return {record["resource"]["name"]: record["health"] for record in records}

    broken(namespace, "web")
    first = start(*command, "-n", namespace.name, "--history", path)
    first.wait_until(lambda: healths("history", "deploy") == {"web": "Degraded"}, "the first event")
    while_broken = format_time(time.time())
    first.kill()
    namespace.delete("deployments", "web")
    broken(namespace, "api")
    second = start(*command, "-n", namespace.name, "--history", path)

    second.wait_until(lambda: healths("get", "deploy", "--at", "now") == {"api": "Degraded"}, "the new state")
    assert healths("history", "deploy") == {"web": "Degraded", "api": "Degraded"}
    assert "api" not in healths("get", "deploy", "--at", while_broken)
    assert "nothing watched it" in statusflow("history", "--history", path).stderr
