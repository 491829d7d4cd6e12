"""Which edits of a Pod template count as a change."""

from statusflow.kinds.template_digests import changes_between, digests_in
from tests.diagnosis.story import cases

A, B = {"name": "A", "value": "1"}, {"name": "B", "value": "2"}


def spec(pod=(), replicas=1, **container):
    containers = [{"name": "app", "image": "chat:1", **container}]
    return {"replicas": replicas, "template": {"spec": {"containers": containers, **dict(pod)}}}


@cases(
    "old, new, fields",
    {
        "a command": (spec(), spec(command=["serve"]), ["command"]),
        "a variable is removed": (spec(env=[A, B]), spec(env=[A]), ["env B"]),
        "a field of the Pod": (spec(), spec({"nodeSelector": {"pool": "a"}}), ["nodeSelector"]),
        "a request": (spec(), spec(resources={"requests": {"cpu": "2"}}), ["resources"]),
        "scaling": (spec(), spec(replicas=3), []),
        "variables change places": (spec(env=[A, B]), spec(env=[B, A]), []),
        "a default is filled in": (spec(), spec({"dnsPolicy": "ClusterFirst"}, resources={}), []),
        "another unit": (spec(resources={"limits": {"cpu": "1"}}), spec(resources={"limits": {"cpu": "1000m"}}), []),
        "a credential": (*(spec(env=[{"name": "HF_TOKEN", "value": value}]) for value in ("one", "other")), []),
    },
)
def test_the_fields_that_changed(old, new, fields):
    assert [change.field for change in changes_between(digests_in(old), digests_in(new))] == fields
