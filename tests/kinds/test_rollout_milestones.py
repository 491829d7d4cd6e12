import pytest

from statusflow.model.event_types import MILESTONE
from tests.support.objects import Replayed, event


def service(ready, rolled_out, percent):
    traffic = [] if percent is None else [{"revisionName": ready, "latestRevision": True, "percent": percent}]
    predictor = {"latestReadyRevision": ready, "latestRolledoutRevision": rolled_out, "traffic": traffic}
    status = {"conditions": [{"type": "Ready", "status": "True"}], "components": {"predictor": predictor}}
    return event("serving.kserve.io/v1beta1", "InferenceService", "iris", spec={"predictor": {}}, status=status)


@pytest.mark.parametrize(
    ("steps", "milestones"),
    [
        pytest.param(
            [("v1", "v1", 100), ("v2", "v1", None), ("v2", "v1", 10), ("v2", "v1", 50), ("v2", "v2", 100)],
            [("CanaryStarted", "v2", 10), ("CanaryShifted", "v2", 50), ("Promoted", "v2", 100)],
            id="canary to the end",
        ),
        pytest.param([("v1", "v1", 100), ("v2", "v2", 100)], [("Promoted", "v2", 100)], id="no canary"),
        pytest.param([("v2", "v1", 10), ("v2", "v1", 0)], [("RolledBack", "v2", 0)], id="canary withdrawn"),
        pytest.param([("v2", "v2", 100), ("v2", "v1", 20)], [("RolledBack", "v2", 20)], id="promotion withdrawn"),
        pytest.param([("v2", "v1", 10), ("v3", "v1", 10)], [("CanaryStarted", "v3", 10)], id="a newer canary"),
        pytest.param([("v1", "", 100), ("v1", "v1", 100), ("v1", "v1", 100)], [], id="first deployment"),
    ],
)
def test_milestones(steps, milestones):
    changes = Replayed([service(*step) for step in steps]).changes

    found = [change["data"] for change in changes if change["type"] == MILESTONE]
    assert [(data["milestone"], data["revision"], data["percent"]) for data in found] == milestones
    assert [change["data"]["sequence"] for change in changes] == list(range(1, len(milestones) + 2))
