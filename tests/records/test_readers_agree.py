"""`get` and the API give the same records in the same order, from one topic."""

import json

from tests.records.support import key_of, record
from tests.support.cases import json_lines
from tests.web.site import Client

QUESTIONS = [
    ("", {}),
    ("deploy", {"kind": "deploy"}),
    ("deploy/twin", {"kind": "deploy", "name": "twin"}),
    ("-n ml-2", {"namespace": "ml-2"}),
    ("--cluster eu/1", {"cluster": "eu/1"}),
    ("--health degraded --health deleted", {"health": ["Degraded", "Deleted"]}),
    ("deploy/uid-gone --all", {"uid": "uid-gone"}),
]


def test_get_and_the_api_agree(pipeline):
    pipeline.run("topics", "--partitions", 2)
    written = [
        record("b", namespace="ml-2"),
        record("a", later="FIELD"),
        *(record("twin", uid=f"uid-{n}") for n in range(4)),
        record("db", kind="StatefulSet", cluster="eu/1"),
        record("broken", health="Degraded", version=3),
        record("broken", health="Healthy", version=2),
        record("gone", health="Deleted"),
        expired := record("expired"),
    ]
    for each in written:
        pipeline.produce([each], "current", key=key_of(each))
    pipeline.produce([None, b"no record"], "current", key=key_of(expired))
    api = Client(pipeline.start("serve", "--port", 0).wait_until_ready().url)

    assert api.names() == ["broken", "a", "twin", "twin", "twin", "twin", "b", "db"]
    for arguments, query in QUESTIONS:
        done = pipeline.run("get", *arguments.split(), "-o", "json")
        items = api.get("/api/v1/roots", **query)["items"]
        assert items
        records = [{k: v for k, v in item.items() if k not in ("id", "words")} for item in items]
        assert json_lines(done.stdout) == records
        assert all("may be stale" in line for line in done.stderr.splitlines())
    assert json.loads(pipeline.run("why", "deploy/a", "-o", "json").stdout) == written[1]
