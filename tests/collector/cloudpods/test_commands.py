"""The commands on a stand-in of Cloudpods, with a real Kafka and a real worker."""

import asyncio
import json

import pytest

from statusflow import api, settings
from statusflow.doctor import cluster_names, clusters
from statusflow.errors import UsageError
from tests.collector.metrics import samples
from tests.support.cloudpods import IN_A_ROW
from tests.support.contract import check
from tests.support.programs import http_get, statusflow, wait_for


def healths(output):
    records = map(json.loads, output.splitlines())
    return {record["resource"]["name"]: record["health"] for record in records}


def findings(check, loaded):
    async def gather():
        return [(finding.result, finding.text, finding.remedy) async for finding in check(loaded)]

    return asyncio.run(gather())


def test_from_cloudpods_through_collect_and_a_worker_to_get(cloudpods, pipeline):
    def collect():
        flags = "--cloudpods", "--cloudpods-interval", "100ms", "--cluster", "region0", "--log-level", "DEBUG"
        return pipeline.start("collect", "--port", 0, *flags)

    def reaches(**expected):
        def now():
            return {record["resource"]["name"]: record["health"] for record in pipeline.current().values()}

        wait_for(lambda: now() == expected, lambda: f"{expected}, and not {now()}")

    cloudpods.add_llm("llama", is_system=True)
    pipeline.run("topics", "--partitions", 1)
    first = collect()
    pipeline.worker()
    first.wait_until_ready()
    reaches(qwen="Healthy", llama="Healthy")
    up = {sample.labels["kind"]: sample.value for sample in samples(first, "watch_up")}
    assert up == {"discovery": 1, "LLM": 1, "Server": 1, "Container": 1}

    cloudpods.intercept = lambda path, query: path == "/llms" and (503, {})
    first.wait_until(lambda: http_get(f"{first.url}/readyz")[0] == 503, "the failure")
    assert "region0: llms in the system scope: HTTP 503" in http_get(f"{first.url}/readyz")[1]
    assert first.stop() == 0

    cloudpods.intercept = lambda path, query: None
    cloudpods.remove_llm("llama")
    second = collect().wait_until_ready()
    cloudpods.put("containers", "qwen-0", status="crash_loop_back_off", restart_count=4)
    reaches(qwen="Degraded", llama="Deleted")
    assert healths(pipeline.run("get", "llm/qwen", "-o", "json").stdout) == {"qwen": "Degraded"}

    changes = [(change["data"]["resource"]["name"], change["data"]["health"]) for change in pipeline.changes()]
    assert sorted(changes) == [("llama", "Deleted"), ("llama", "Healthy"), ("qwen", "Degraded"), ("qwen", "Healthy")]
    check("events", events := pipeline.messages("events"))
    assert any(event.get("watching_since") and event["cluster"] == "region0" for event in events)
    assert not pipeline.records("dead-letters")
    written = json.dumps([events, pipeline.messages("inventory")]) + first.stderr + second.stderr
    assert not [secret for secret in (IN_A_ROW, "horse", *cloudpods.tokens) if secret in written]

    named = pipeline.settings().model_copy(update={"cloudpods": True, "cluster": "region0"})
    assert [result for result, *_ in findings(cluster_names.check, named)] == ["ok"]
    cloudpods.catalog["compute_v2"]["id"] = "another"
    assert [result for result, *_ in findings(cluster_names.check, named)] == ["problem"]


@pytest.mark.process
def test_a_direct_question_needs_no_broker_and_no_kubeconfig(cloudpods):
    cloudpods.put("containers", "qwen-0", status="probe_failed")
    assert healths(statusflow("get", "llm/qwen", "--direct", "--cloudpods", "-o", "json").stdout) == {
        "qwen": "Degraded"
    }
    with pytest.raises(UsageError, match="Wait through Kafka"):
        asyncio.run(api.wait("llm/qwen", direct=True, cloudpods=True))


def test_doctor_lists_each_table_and_gives_a_remedy(cloudpods):
    cloudpods.allowed_scope = "project"
    _, (result, text, remedy) = findings(clusters.check, settings.load(cloudpods=True))
    assert (result, "HTTP 403" in text, "--cloudpods-scope" in remedy) == ("problem", True, True)
    found = findings(clusters.check, settings.load(cloudpods=True, cloudpods_scope="project"))
    assert [text for _, text, _ in found[1:]] == [
        f"default: can list 1 {name} in the project scope" for name in ("server", "container", "llm")
    ]
