"""From what someone has at hand, a Pod, a part or a Node, `why` and `get` lead to the answer."""

from concurrent.futures import ThreadPoolExecutor

from tests.records.support import cause, key_of, node, record, top_of
from tests.support.cases import json_lines


def lost(name, node="gpu-1", **fields):
    return {"health": "Degraded", "causes": [cause("NodeNotReady", name, node=node)]} | fields


CHAT = record("chat", kind="LLMInferenceService", **lost("engine-1", available=False))
[FIRST_SIGHT] = CHAT["history"]
FLEET = [
    CHAT,
    record("engine", part_of=top_of(CHAT), **lost("engine-1", available=False)),
    record("search", **lost("search-1", available=True)),
    record("moved", history=[FIRST_SIGHT | {"cause": cause("NodeNotReady", "moved-1", node="gpu-1")}, FIRST_SIGHT]),
    record("greedy", health="Degraded", causes=[cause("OOMKilled", "greedy-1", node="gpu-1")]),
    record("forgotten", version=2),
    record("outdated", version=2),
    record("far", **lost("far-1", "gpu-9")),
    record("abroad", cluster="eu", **lost("abroad-1")),
    node("gpu-1", health="Degraded"),
    node("gpu-2"),
]


def test_questions(pipeline):
    pipeline.create("current")
    # They were on the Node once, but their newest records say nothing of that. A frozen worker wrote the last one.
    for each in (record("forgotten", **lost("forgotten-1")), *FLEET, record("outdated", **lost("outdated-1"))):
        pipeline.produce([each], "current", key=key_of(each))

    def ask(*questions):
        with ThreadPoolExecutor(2) as pool:
            return pool.map(lambda question: pipeline.run(*question.split(), check=False), questions)

    def names(text):
        return [word.partition("ml/")[2] for word in text.split() if "ml/" in word]

    table, everything, on_node = ask("get", "get --all", "get --node gpu-1 --cluster default -o json")
    assert table.stdout.split()[:5] == ["HEALTH", "KIND", "NAME", "FOR", "WHY"]
    assert "(still serving) Pod search-1 on gpu-1: NodeNotReady" in table.stdout
    assert [name in table.stdout for name in ("ml/chat", "ml/engine", "gpu-2")] == [True, False, False]
    assert table.stderr.startswith("2 roots hidden")
    assert (len(everything.stdout.splitlines()), "hidden" in everything.stderr) == (1 + len(FLEET), False)
    assert "freshness cannot be read, so nothing tells whether it is newer" in everything.stderr
    (only_hidden,) = ask("get --health healthy --namespace !ml")
    assert only_hidden.stderr.startswith("No workloads were found.\n1 root hidden")
    found = [root["resource"]["name"] for root in json_lines(on_node.stdout)]
    assert found == ["engine", "chat", "greedy", "search", "gpu-1"]

    pod, part, past, as_json, well = ask(
        "why engine-1", "why deploy/engine", "why po moved-1", "why pod/engine-1 -o json", "why pod/search-7"
    )
    assert pod.stdout.startswith("Pod engine-1 is the first cause of LLMInferenceService ml/chat.\n")
    assert "Part of: LLMInferenceService ml/chat, which is Degraded\n" in part.stdout
    assert past.stdout.startswith("Pod moved-1 was a cause in the past of Deployment ml/moved.\n")
    for done, pointer in ((as_json, "llminferenceservice/ml/chat"), (well, "deployment/ml/search")):
        assert (done.returncode, done.stdout, done.stderr.endswith(f"statusflow why {pointer}\n")) == (1, "", True)

    dead, unwatched, unknown = ask("why node/gpu-1", "why node/gpu-9", "why node/nope")
    assert "`statusflow get node` lists the Nodes" in unknown.stderr
    assert {section.partition(":")[0]: names(section) for section in dead.stdout.split("\n\n") if names(section)} == {
        "It took down 1 workload": ["chat"],
        "1 workload lost a Pod to it, without going down": ["search"],
        "1 workload lost a Pod to it earlier": ["moved"],
        "1 workload with another cause on it": ["greedy"],
    }
    assert (unwatched.stdout.startswith("Node gpu-9 has no record"), names(unwatched.stdout)) == (True, ["far"])


def test_why_warns_only_of_the_cluster_that_it_answers_from(pipeline):
    pipeline.create("current")
    for each in (record("web"), record("other", cluster="eu", labels={"app": "web"})):
        pipeline.produce([each], "current", key=key_of(each))

    warnings = pipeline.run("why", "deploy/web").stderr
    assert ("data of default" in warnings, "data of eu" in warnings) == (True, False)
