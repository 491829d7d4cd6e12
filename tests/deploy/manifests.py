"""deploy/kubernetes on the test's control plane."""

import yaml

from tests.support.programs import ROOT

FOLDER = ROOT / "deploy" / "kubernetes"


def rendered(plane):
    return list(yaml.safe_load_all(plane.kubectl("kustomize", FOLDER).stdout))


def collector_token(plane):
    """Applies the manifests. The token has exactly their role."""
    plane.kubectl("apply", "--kustomize", FOLDER, "--validate=strict", "--warnings-as-errors")
    path = "/api/v1/namespaces/statusflow/serviceaccounts/statusflow-collector/token"
    return plane.create(path, {"spec": {}})["status"]["token"]
