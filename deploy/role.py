"""Writes the collector's rules in kubernetes/rbac.yaml from the declared kinds: `./dev role`."""

import re
from collections import defaultdict
from pathlib import Path

from statusflow import rules
from statusflow.resolvers.registry import Registry

FILE = Path(__file__).parent / "kubernetes" / "rbac.yaml"


def manifest() -> str:
    registry, by_group = Registry(shipped=rules.shipped.RULES), defaultdict(list)
    for group_kind in sorted(registry.watched):
        by_group[group_kind[0] or '""'].append(registry.kind(group_kind).resource_name)
    entries = "".join(
        f"  - apiGroups: [{group}]\n    resources: [{', '.join(sorted(names))}]\n    verbs: [list, watch]\n"
        for group, names in by_group.items()
    )
    return re.sub(r"(?m)^rules:\n(  .*\n)+", f"rules:\n{entries}", FILE.read_text())


if __name__ == "__main__":
    FILE.write_text(manifest())
