"""Made-up credentials, planted wherever people put them, reach no topic, file, database, reply, notification or log."""

import json
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from statusflow.engine.state import formats
from tests.history.support import events_at
from tests.notify.stand_ins import StandIns
from tests.support.cluster.control_plane import ControlPlane
from tests.support.cluster.namespace import Namespace, pod_spec
from tests.support.programs import http_get, wait_for

MARK = "Zq7Planted"
RAY, SPARK, KSERVE = "ray.io/v1", "sparkoperator.k8s.io/v1beta2", "serving.kserve.io/v1beta1"
RULE = 'return {status = "Degraded", message = obj.status.note .. " in " .. obj.spec.database.url}'

MESSAGES = {
    "web": "last exit code 1: cannot reach postgresql://app:***@db:5432/app",
    "probed": "Readiness probe failed: 401 for Authorization: Bearer ***",
    "ranker": "botocore.exceptions.NoCredentialsError: no access with aws_secret_access_key=***",
    "tune": "Job entrypoint command failed with exit code 1: OSError: the token *** is not valid",
    "etl": "java.sql.SQLException: no route to jdbc:mysql://db/app?user=app&password=***",
    "guessed": "GET https://a.blob.core.windows.net/m?sv=1&sig=*** gave 403",
    "ruled": "bad key -----BEGIN PRIVATE KEY-----*** in redis://:***@cache",
}
"""By root, what people must still be told."""


def secret():
    return f"{MARK}{uuid.uuid4().hex}"


def log_ending_in(line):
    """The lines before it hold a secret that no pattern could know."""
    return f'logging in with {secret()}\nTraceback (most recent call last):\n  File "a.py", line 1\n    go()\n{line}\n'


def private_pod():
    probe = {"httpGet": {"port": 80, "path": f"/{secret()}", "httpHeaders": [{"name": "X-Who", "value": secret()}]}}
    hook = {"postStart": {"exec": {"command": ["login", secret()]}}}
    container = {"command": ["serve", secret()], "args": [f"--db={secret()}"], "readinessProbe": probe}
    return pod_spec(**container, lifecycle=hook, env=[{"name": "DB", "value": secret()}])


def plant(plane, namespace):
    """Gives the objects, whole, as the API server has them."""
    noted, paths = {"annotations": {"example.com/note": secret()}}, []

    def custom(api_version, kind, name, spec, status):
        paths.append(path := f"/apis/{api_version}/namespaces/{namespace.name}/{kind.lower()}s")
        plane.install(api_version.partition("/")[0], kind, api_version.partition("/")[2])
        metadata = {"name": name, **noted}
        plane.create(
            path, {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status}
        )

    def container_is(pod, **container):
        found = {"name": "app", "image": "app", "ready": False, "restartCount": 3} | container
        unready = [{"type": "Ready", "status": "False"}]
        status = {"phase": "Running", "conditions": unready, "containerStatuses": [found]}
        namespace.patch("pods", f"{pod['name']}/status", {"status": status})

    for name in ("web", "probed"):
        namespace.deployment(name, **private_pod())
        namespace.patch("deployments", name, {"metadata": noted})
    (web,), (probed,) = namespace.pods_of("web"), namespace.pods_of("probed")
    ended = {"exitCode": 1, "message": f"cannot reach postgresql://app:{secret()}@db:5432/app"}
    container_is(web, state={"waiting": {"reason": "CrashLoopBackOff"}}, lastState={"terminated": ended})
    container_is(probed, state={"running": {}}, restartCount=0)
    namespace.event("e", probed, "Unhealthy", message=MESSAGES["probed"].replace("***", secret()))

    failure = {"reason": "ModelLoadFailed", "message": log_ending_in(MESSAGES["ranker"].replace("***", secret()))}
    model = {"storageUri": f"https://me:{secret()}@models.example.com/m?X-Amz-Signature={secret()}", "args": [secret()]}
    failed = {"transitionStatus": "BlockedByFailedLoad", "lastFailureInfo": failure}
    custom(KSERVE, "InferenceService", "ranker", {"predictor": {"model": model}}, {"modelStatus": failed})

    tail = log_ending_in(f"OSError: the token hf_{secret()} is not valid")
    message = (
        f"Job entrypoint command failed with exit code 1, last available logs (truncated to 20,000 chars):\n{tail}"
    )
    spec = {"entrypoint": f"python a.py {secret()}", "runtimeEnvYAML": f"env_vars:\n  DB: {secret()}\n"}
    custom(RAY, "RayJob", "tune", spec, {"jobDeploymentStatus": "Failed", "message": message})

    trace = f"submitting with {secret()}\n{MESSAGES['etl'].replace('***', secret())}\n\tat a.B.run(B.java:1)"
    spec = {"sparkConf": {"spark.db": secret()}, "hadoopConf": {"fs.s3a.secret.key": secret()}, "arguments": [secret()]}
    custom(SPARK, "SparkApplication", "etl", spec, {"applicationState": {"state": "FAILED", "errorMessage": trace}})

    status = {"phase": "Error", "message": MESSAGES["guessed"].replace("***", secret()), "login": secret()}
    custom("example.org/v1", "Gadget", "guessed", {"login": secret()}, status)

    spec = {"database": {"url": f"redis://:{secret()}@cache", "args": [secret()]}, "login": secret()}
    custom("example.org/v1", "Widget", "ruled", spec, {"note": f"bad key -----BEGIN PRIVATE KEY-----\n{secret()}"})

    lists = map(plane.get, [*paths, *map(namespace.path, ("deployments", "replicasets", "pods", "events"))])
    return list(lists)


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    """One of its own, because other tests count on these CRDs being absent."""
    with ControlPlane(tmp_path_factory.mktemp("secrets")).running() as made:
        yield made


@pytest.fixture(scope="module")
def planted(plane):
    namespace = Namespace(plane)
    lists = plant(plane, namespace)
    assert json.dumps(lists).count(MARK) > 50
    return namespace, lists


@pytest.mark.parametrize("sender", ["collect", "feed", "another producer", "direct"])
def test_no_secret_leaves_the_cluster(plane, planted, pipeline, sender):
    (namespace, lists), folder = planted, pipeline.folder
    (rule := folder / "rules/example.org/Widget/health.lua").parent.mkdir(parents=True)
    rule.write_text(RULE)
    kinds = [
        "deploy",
        "rs",
        "pods",
        "events",
        "inferenceservices",
        "rayjobs",
        "sparkapplications",
        "gadgets",
        "widgets",
    ]
    watching = ("--kubeconfig", plane.kubeconfig, "-n", namespace.name, *(f"--kind={kind}" for kind in kinds))

    with closing(StandIns()) as receivers:
        env = receivers.configured(folder, "slack", "pagerduty", "webhook")
        env |= {"STATUSFLOW_RULES": str(folder / "rules"), "STATUSFLOW_LOG_LEVEL": "DEBUG", "STATUSFLOW_HOLD": "0"}
        env |= {"STATUSFLOW_WARNING_AFTER": "0"}
        if sender == "direct":
            pipeline.start("live", *watching, "--record", folder / "recording.jsonl", env=env)
        else:
            pipeline.worker("--tick-interval", 0.2, env=env)
        if sender == "collect":
            pipeline.start("collect", "--port", 0, *watching, env=env)
        elif sender == "feed":
            pipeline.run("feed", "-", input="\n".join(map(json.dumps, lists)), env=env)
        elif sender == "another producer":
            pipeline.produce(lists, partition=0)
        source = ("--direct", *watching) if sender == "direct" else ()
        serve = pipeline.start("serve", "--port", 0, "--notify", "--history", folder / "past.db", *source, env=env)

        def replies():
            routes = ("api/v1/roots", "api/v1/incidents", "api/v1/history", "metrics")
            return "\n".join(http_get(f"{serve.url}/{route}")[1] for route in routes)

        def untold(text):
            return [message for message in MESSAGES.values() if message not in text]

        wait_for(lambda: not untold(replies()), lambda: f"{untold(replies())} in {replies()}")
        wait_for(lambda: sum("cannot reach postgresql" in json.dumps(one) for one in [*receivers.taken.values()]) == 3)
        wait_for(lambda: not untold(b"".join(events_at(str(folder / "past.db"))).decode()))
        found = {"replies": replies(), "notifications": json.dumps(receivers.taken)}

    found["history"] = b"".join(events_at(str(folder / "past.db"))).decode()
    if sender == "direct":
        wait_for(lambda: "CrashLoopBackOff" in (folder / "recording.jsonl").read_text())
    else:
        topics = pipeline.admin.list_topics(timeout=30).topics
        names = {
            name.partition(".")[2].removesuffix(f".{pipeline.generation}")
            for name in topics
            if name.startswith(pipeline.prefix)
        }
        for name in names - ({"events"} if sender == "another producer" else set()):
            found[name] = b"".join(map(readable, pipeline.records(name))).decode(errors="replace")
        assert MESSAGES["tune"] in found["facts"]
    found |= {str(file): file.read_text(errors="replace") for file in Path(folder).rglob("*") if file.is_file()}
    assert [place for place, text in found.items() if MARK in text] == []


def readable(record):
    """A large row of the table is compressed."""
    value = record.value() or b""
    if value and ".changelog" in record.topic():
        value = formats.pack(formats.decode_row(value))
    return (record.key() or b"") + value
