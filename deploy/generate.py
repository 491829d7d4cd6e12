"""Writes what is derived in deploy/: `./dev manifests`.

The chart's templates are the one source of the manifests. Its role comes from the declared kinds and the look-ups,
and the settings in its schema from the settings' model. Its alerts and dashboards are copies, since a chart holds only
its own folder.
"""

import json
import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from deploy import values_schema
from statusflow.collector.kubernetes.evidence.log_tail import READ_LOGS
from statusflow.collector.kubernetes.evidence.queues import GET_PLACES, GET_QUEUE
from statusflow.collector.kubernetes.evidence.storage_quotas import LIST_QUOTAS
from statusflow.collector.kubernetes.evidence.volumes import LIST_VOLUMES
from statusflow.kinds.registry import Registry

DEPLOY = Path(__file__).parent
CHART = DEPLOY / "helm" / "statusflow"

_HEADER = "# Written by ./dev manifests from deploy/helm/statusflow. Change it with an overlay.\n"
_KUSTOMIZED = {
    "mode": "pipeline",
    "serve": {"tokenSecret": "statusflow-serve"},
    "notify": {"enabled": True},
    "image": {"tag": "latest"},
    "envFrom": [{"configMapRef": {"name": "statusflow"}}, {"secretRef": {"name": "statusflow", "optional": True}}],
}
# Kustomize sets the namespace and the first label. The others would change selectors, which an upgrade cannot. And
# without a policy, the tag `latest` is pulled anew.
_OF_HELM = (
    *("namespace", "imagePullPolicy"),
    *(f"app.kubernetes.io/{name}" for name in ("name", "instance", "version", "managed-by")),
)


def chart_files() -> dict[Path, str]:
    registry, by_group = Registry(), defaultdict(list)
    for group_kind in sorted(registry.watched):
        by_group[group_kind[0]].append(registry.kind(group_kind).resource_name)
    kinds = [{"apiGroups": [group], "resources": sorted(names)} for group, names in by_group.items()]
    rights = (READ_LOGS, LIST_VOLUMES, LIST_QUOTAS, GET_QUEUE, GET_PLACES)
    lookups = [{"apiGroups": [one.group], "resources": [one.resource], "verbs": [one.verb]} for one in rights]
    copied = (DEPLOY / "prometheus" / "alerts.yml", *sorted((DEPLOY / "grafana" / "dashboards").iterdir()))
    return {
        CHART / "values.schema.json": json.dumps(values_schema.schema(), indent=2) + "\n",
        CHART / "files" / "kinds.yaml": "# Written by ./dev manifests from the declared kinds.\n" + _yaml([kinds]),
        CHART / "files" / "lookups.yaml": "# Written by ./dev manifests from the look-ups.\n" + _yaml([lookups]),
        **{CHART / "files" / source.name: source.read_text() for source in copied},
    }


def manifests(helm: str) -> dict[Path, str]:
    files = {}
    for name in ("rbac", "collector", "worker", "serve", "notify"):
        release = ["statusflow", CHART, "--namespace", "statusflow", "--values", "-"]
        command = [helm, "template", *release, "--show-only", f"templates/{name}.yaml"]
        rendered = subprocess.check_output([*map(str, command)], input=json.dumps(_KUSTOMIZED), text=True)
        documents = [_without_helm(document) for document in yaml.safe_load_all(rendered) if document]
        files[DEPLOY / "kubernetes" / f"{name}.yaml"] = _HEADER + _yaml(documents)
    return files


def _without_helm(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_helm, value))
    if not isinstance(value, dict):
        return value
    kept = {name: _without_helm(inner) for name, inner in value.items() if name not in _OF_HELM}
    return {name: inner for name, inner in kept.items() if inner != {}}


def _yaml(documents: list[Any]) -> str:
    return yaml.safe_dump_all(documents, sort_keys=False, default_flow_style=None, width=120)


def _write(files: dict[Path, str]) -> None:
    for path, text in files.items():
        path.write_text(text)


def find_helm() -> str:
    found = shutil.which("helm", path=os.pathsep.join([os.environ["PATH"], str(DEPLOY.parent / ".tools" / "bin")]))
    if not found:
        raise SystemExit("This task needs helm, which is neither on the PATH nor in .tools/bin.")
    return found


if __name__ == "__main__":
    _write(chart_files())
    _write(manifests(find_helm()))
