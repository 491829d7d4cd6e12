"""Kinds are named as for kubectl."""

import pytest

from statusflow.kinds.names import names_kind


def test_every_short_name_that_a_real_api_server_serves(plane):
    versions = {"": "/api/v1"} | {
        group["name"]: f"/apis/{group['preferredVersion']['groupVersion']}"
        for group in plane.get("/apis")["groups"]
        if "." not in group["name"] or (group["name"].endswith(".k8s.io") and "metrics" not in group["name"])
    }
    served = [
        (short, group, resource["kind"])
        for group, path in versions.items()
        for resource in plane.get(path)["resources"]
        for short in resource.get("shortNames", ())
    ]
    assert ("ing", "networking.k8s.io", "Ingress") in served
    assert [one for one in served if not names_kind(*one)] == []


@pytest.mark.parametrize(
    ("typed", "group", "kind", "fits"),
    [
        ("ing", "extensions", "Ingress", True),
        ("wf", "argoproj.io", "Workflow", True),
        ("cronwf.argoproj.io", "argoproj.io", "CronWorkflow", True),
        ("tr", "kuscia.secretflow", "TaskResource", True),
        ("ksvc", "serving.knative.dev", "Service", True),
        ("ksvc", "", "Service", False),
        ("svc", "serving.knative.dev", "Service", False),
        ("cj", "batch.volcano.sh", "CronJob", False),
        ("rs", None, "ReplicaSet", True),
        ("replicasets.apps", None, "ReplicaSet", True),
        ("rs", None, "Pod", False),
    ],
)
def test_a_short_name_stands_for_one_kind_of_one_group(typed, group, kind, fits):
    assert names_kind(typed, group, kind) is fits
