"""One table of filters, which the present, the keys of `current` and each query of the history must answer alike."""

import json

import pytest

from statusflow.history.ingest.batch import Heard, HistoryBatch
from statusflow.history.ingest.writing import store
from statusflow.history.reader import StoredHistory
from statusflow.model.times import parse_time
from statusflow.records.filters import Filter
from tests.history.support import POLICY, events_in, lanes_of
from tests.records.support import by_key, cause, change, model_of, names, record

PULL = cause("ErrImagePull", code="ImagePullFailed", node="gpu-1")
# Only its signature tells the fault, and only the code tells that the job was stopped.
GPU = cause("ContainerFailed", code="ContainerFailed", node="gpu-2", signature="GpuEcc", fault="infrastructure")
STOPPED = cause("Aborted", code="StoppedOnRequest")
FLEET = by_key(
    record("web", health="Degraded", causes=[PULL, GPU], labels={"env": "prod", "team": "nlp"}),
    record("lab", namespace="dev-1", cluster="eu_1", reason="Idle", labels={"env": "dev", "team": "nlp-lab"}),
    record("sft", namespace="dev-2", group="kubeflow.org", kind="PyTorchJob", health="Failed", causes=[GPU]),
    record("etl", cluster="eu-1", group="batch", kind="Job", health="Failed", status="Aborted", causes=[STOPPED]),
    record("ads", namespace="devel", labels={"env": "prod", "team": "ads"}),
)
NOW = parse_time(record()["updated"])
CASES = [
    ({"namespace": ["!ml"]}, "ads lab sft"),
    ({"namespace": ["dev-*"]}, "lab sft"),
    ({"namespace": ["dev*", "!*-2", "ml"]}, "ads etl lab web"),
    ({"namespace": ["DEV-*", "dev-?*", "[d]ev*", "%*", "dev.*"]}, ""),
    ({"cluster": ["eu_*"]}, "lab"),
    ({"cluster": ["!eu*"]}, "ads sft web"),
    ({"group": ["!apps", "!*.org"]}, "etl"),
    ({"name": ["*b", "!lab"]}, "web"),
    ({"uid": ["!uid-*b"]}, "ads etl sft"),
    ({"status": ["Abort*"]}, "etl"),
    ({"kind": ["!deploy"]}, "etl sft"),
    ({"kind": ["*job", "!jobs.batch"]}, "sft"),
    ({"kind": ["*.kubeflow.org"]}, "sft"),
    ({"health": ["!healthy"]}, "etl sft web"),
    ({"health": ["Failed", "Degraded", "!Failed"]}, "web"),
    ({"node": ["gpu-*"]}, "sft web"),
    ({"node": ["!gpu-1"]}, "ads etl lab sft"),
    ({"label": ["env=prod", "team=nlp"]}, "web"),
    ({"label": ["env=prod", "team=nlp", "team=ads"]}, "ads web"),
    ({"label": ["team=nlp*"]}, "lab web"),
    ({"label": ["!env=dev"]}, "ads etl sft web"),
    ({"label": ["env!=dev", "team=nlp*"]}, "web"),
    ({"label": ["env=!prod"]}, "etl lab sft"),
    ({"label": ["!team=*"]}, "etl sft"),
    ({"fault": ["workload"]}, "web"),
    ({"fault": ["Infrastructure"]}, "sft"),
    ({"fault": ["choice"]}, "etl"),
    ({"fault": ["!workload", "!choice"]}, "ads lab sft"),
    ({"reason": ["ErrImagePull", "Idle"]}, "lab web"),
    ({"reason": ["ImagePullFailed", "StoppedOnRequest"]}, "etl web"),
    ({"reason": ["ContainerFailed"]}, "sft"),
    ({"reason": ["*Failed", "!ErrImagePull"]}, "sft"),
]


@pytest.mark.parametrize(("given", "expected"), CASES, ids=str)
def test_the_present(given, expected):
    wanted = Filter(**given)
    kept = {key: root for key, root in FLEET.items() if wanted.may_fit(key)}
    for roots in (FLEET, kept):
        assert sorted(names(wanted.select(model_of(roots).roots()))) == expected.split()


@pytest.mark.slow
def test_the_past(database):
    changes = [json.dumps(change(root)).encode() for root in FLEET.values()]
    heard = [Heard(cluster, NOW + 60, NOW) for cluster in ("default", "eu_1", "eu-1")]
    store(database, HistoryBatch(changes, [], heard=heard))
    for given, expected in CASES:
        wanted = Filter(**given)
        answers = {
            "at": names(wanted.select(StoredHistory(database, POLICY).model_at(NOW + 1, wanted).roots())),
            "events": [json.loads(event)["data"]["resource"]["name"] for event in events_in(database, **given)],
            "timeline": [lane["name"] for lane in lanes_of(database, **given) if lane["stays"]],
        }
        for query, found in answers.items():
            assert sorted(found) == expected.split(), (query, given)
