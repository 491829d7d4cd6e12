"""What is sent of Cloudpods' tables, and above all what is and is not reported deleted."""

import json

import pytest

from statusflow import retiring
from statusflow.collector.cloudpods import source
from statusflow.collector.kubernetes.inventory.announced import Inventory, decode_stub
from statusflow.collector.kubernetes.inventory.claims import ClaimsInMemory
from statusflow.engine.route.intake import Rules
from statusflow.engine.route.trimming import trimmed
from statusflow.errors import StatusflowError
from statusflow.ingest.envelopes.decode import decode
from tests.collector.cloudpods.support import statuses
from tests.support.cloudpods import IN_A_ROW
from tests.support.objects import pod

QWEN = ["qwen", "qwen-0", "qwen-pod"]


@pytest.mark.slow
def test_only_changes_are_sent_and_only_the_columns_that_are_read(cloudpods, read):
    cloudpods.add_llm("builtin", is_system=True, tenant_id="other", domain_id="other")
    cloudpods.add_llm("binned", pending_deleted=True)
    cloudpods.put("servers", "a-virtual-machine", hypervisor="kvm")
    reader = read().settled()
    assert sorted(reader.heard) == [("ADDED", name) for name in ("builtin", "builtin-0", "builtin-pod", *QWEN)]

    cloudpods.put("containers", "qwen-0", status="crash_loop_back_off")
    cloudpods.put("llms", "builtin", status="password=swordfish")
    assert sorted(reader.reads_again().reads_again().heard[6:]) == [("MODIFIED", "builtin"), ("MODIFIED", "qwen-0")]
    assert statuses(reader)["qwen"] == ["running", "start_fail"]
    sent = b"".join(trimmed(event, Rules()) for event in reader.events).decode()
    assert IN_A_ROW not in sent
    assert "password=***" in sent
    assert all(query["field.0"] == "id" for method, _, query in cloudpods.requests if method == "GET")


@pytest.mark.slow
def test_no_row_is_skipped_when_others_come_and_go_between_the_pages(cloudpods, read):
    cloudpods.max_limit = 2
    staying = ["m1", "m2: with, odd] signs", 'm3 "quoted"', "m4", "qwen"]
    for name in ("a1", "a2", *staying[:-1]):
        cloudpods.put("llms", name)

    def churn(path, query):
        if path == "/llms" and "filter.0" in query and cloudpods.rows["llms"].pop("a1", None):
            del cloudpods.rows["llms"]["a2"]
            cloudpods.put("llms", "a0")

    cloudpods.intercept = churn
    reader = read().hears("DELETED", "a2").hears("ADDED", "a0")
    llms = reader.of_kind("LLM")
    assert [event.metadata.name for event in llms if event.epoch == llms[0].epoch] == ["a1", "a2", *staying]
    assert sorted(reader.reads_again().deleted) == ["a1", "a2"]


def test_a_server_that_ignores_the_filter_is_an_error_and_no_endless_list(cloudpods, read):
    cloudpods.max_limit = 1
    cloudpods.add_llm("second")
    cloudpods.intercept = lambda path, query: query.pop("filter.0", None) and None
    assert "the list of servers repeats an id" in read().fails()


@pytest.mark.slow
def test_deletions_are_found_also_after_a_stop_and_a_renaming(cloudpods, read, monkeypatch):
    monkeypatch.setattr(source, "QUESTIONS_AT_MOST", 1)
    cloudpods.add_llm("llama")
    first = read().settled()
    cloudpods.put("llms", "qwen", name="renamed")
    first.hears("MODIFIED", "renamed").stop()
    assert len(first.stubs) == 6

    cloudpods.remove_llm("qwen")
    cloudpods.put("llms", "llama", pending_deleted=True)
    second = read(after=first).hears("DELETED", "llama").hears("DELETED", "renamed").reads_again()
    assert sorted(second.deleted) == ["llama", "qwen-0", "qwen-pod", "renamed"]
    assert sorted(decode_stub(stub).metadata.uid for stub in second.stubs.values()) == ["llama-0", "llama-pod"]

    cloudpods.put("llms", "llama", pending_deleted=False)
    found = statuses(first, second.hears("ADDED", "llama"))
    assert found == {"qwen": ["running", "Deleted"], "llama": ["running", "Deleted", "running"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((500, {"class": "InternalServerError", "details": "the database is away"}), "HTTP 500: the database is away"),
        ((200, {}), "the reply has no `llms`"),
        ((200, {"llms": None}), "not what Cloudpods sends"),
        ((200, {"llms": [{"name": "no id"}]}), "or lacks one"),
        ((404, "no such page"), "HTTP 404"),
    ],
)
def test_a_reading_that_fails_halfway_sends_nothing_and_stops_the_heartbeats(cloudpods, read, reply, said):
    cloudpods.max_limit = 1
    cloudpods.add_llm("yi")
    cloudpods.add_llm("zephyr")
    reader = read().settled()
    (beat,) = reader.source.heartbeats.take()
    assert (len(beat.watches[0].current), beat.problem) == (3, None)

    cloudpods.intercept = lambda path, query: path == "/llms" and "filter.0" in query and reply
    assert said in reader.fails()
    cloudpods.remove_llm("qwen")
    asked = cloudpods.count("/servers")
    reader.wait_until(lambda: cloudpods.count("/servers") > asked + 6)
    assert (reader.deleted, reader.source.heartbeats.take()) == ([], [])

    cloudpods.intercept = lambda path, query: None
    assert sorted(reader.hears("DELETED", "qwen-pod").deleted) == QWEN
    assert (reader.states.problems(), len(reader.source.heartbeats.take())) == ([], 1)


@pytest.mark.slow
@pytest.mark.parametrize("hidden_by", ["policy", "scope", "role"])
def test_a_row_that_is_only_hidden_is_not_deleted(cloudpods, read, caplog, hidden_by):
    cloudpods.add_llm("theirs", is_system=True, tenant_id="other")
    first = read().settled().stop()
    cloudpods.allows_system_rows = hidden_by != "policy"
    cloudpods.allowed_scope = "project" if hidden_by == "role" else "system"
    cloudpods.remove_llm("qwen")
    second = read(after=first, cloudpods_scope="system" if hidden_by == "policy" else "project").reads_again()
    assert sorted(second.deleted) == QWEN
    assert cloudpods.count("/llms/theirs") == caplog.text.count("1 of the llms still exist") == 1


@pytest.mark.slow
@pytest.mark.parametrize("reply", [(500, {}), (404, {"class": "NotFoundError"}), (200, {})])
def test_without_cloudpods_own_word_nothing_is_deleted_and_the_rest_goes_on(cloudpods, read, reply):
    cloudpods.add_llm("unclear")
    reader = read().settled()
    cloudpods.intercept = lambda path, query: path == "/llms/unclear" and reply
    with cloudpods.lock:
        cloudpods.rows["llms"].clear()
    assert reader.hears("DELETED", "qwen").reads_again().deleted == ["qwen"]
    assert reader.states.errors
    cloudpods.intercept = lambda path, query: None
    reader.hears("DELETED", "unclear")


def test_a_role_that_lacks_the_scope_is_told_and_gets_no_partial_view(cloudpods, read):
    cloudpods.allowed_scope = "domain"
    reader = read()
    assert reader.fails() == "default: no permission to list and watch servers in the system scope"
    assert not reader.events
    cloudpods.allowed_scope = "system"
    reader.hears("ADDED", "qwen")


def test_a_restored_database_counts_although_its_versions_are_lower(cloudpods, read):
    cloudpods.put("llms", "qwen", update_version=50)
    reader = read().settled()
    cloudpods.put("llms", "qwen", status="ready", update_version=3)
    assert statuses(reader.hears("MODIFIED", "qwen")) == {"qwen": ["running", "ready"]}


STOP = [
    ("llms", "start_stop"),
    ("servers", "stopping"),
    ("containers", "exited"),
    ("servers", "ready"),
    ("llms", "ready"),
]
START = [("llms", "starting"), ("containers", "running"), ("servers", "running"), ("llms", "running")]


@pytest.mark.slow
@pytest.mark.parametrize("readings_after", [(5, 9), (3, 9), (4, 8, 9)])
def test_a_stop_and_a_start_are_no_failure_wherever_the_readings_fall(cloudpods, read, readings_after):
    ids, readers = {"llms": "qwen", "servers": "qwen-pod", "containers": "qwen-0"}, [read().settled().stop()]
    for step, (table, status) in enumerate([*STOP, *START], 1):
        cloudpods.put(table, ids[table], status=status)
        if step in readings_after:
            readers.append(read(after=readers[-1]).settled().stop())
    told = statuses(*readers)["qwen"]
    assert told[0] == told[-1] == "running"
    assert len(told) > 2
    assert "start_fail" not in told


@pytest.mark.slow
def test_another_installation_cannot_take_the_name_until_it_is_told_to(start_cloudpods, read):
    start_cloudpods()
    first = read(claims=(claims := ClaimsInMemory())).settled().stop()
    start_cloudpods().remove_llm("qwen")

    class Stored:
        get, offer = claims.get, claims.offer

    refused = read(after=first, claims=Stored)
    with pytest.raises(StatusflowError, match="the name default stands for") as refusal:
        refused.settled()
    assert not refused.events
    code = str(refusal.value).partition("--replace-cluster ")[2][:12]
    assert sorted(read(after=first, claims=Stored, replace_cluster=code).settled().deleted) == QWEN


def test_an_installation_that_is_swapped_during_a_reading_deletes_nothing(cloudpods, read):
    reader = read().settled()

    def swap(path, query):
        if path == "/containers" and cloudpods.rows["llms"]:
            cloudpods.remove_llm("qwen")
            cloudpods.tokens.clear()
            cloudpods.catalog["compute_v2"]["id"] = "another"

    cloudpods.intercept = swap
    with pytest.raises(StatusflowError, match="but this is"):
        reader.hears("DELETED", "qwen")
    assert (reader.deleted, reader.source.backlog.size) == ([], 0)


def test_the_name_of_a_kubernetes_cluster_is_refused_even_without_a_claim(cloudpods, read):
    class Earlier:
        (event,) = decode(json.dumps(pod("web")).encode())
        stubs = {b"web": Inventory().note("default", "", event).stub}  # noqa: RUF012

    with pytest.raises(StatusflowError, match="a cluster whose objects are already stored"):
        read(after=Earlier).settled()


def test_retiring_deletes_each_row_of_the_inventory(cloudpods, read):
    reader = read().settled().stop()
    deletions = retiring.deletions([], map(decode_stub, reader.stubs.values()), Rules().registry)
    for deletion in deletions:
        deletion.time = reader.events[-1].time + 100
    reader.events += deletions
    assert (sorted(reader.deleted), statuses(reader)) == (QWEN, {"qwen": ["running", "Deleted"]})
