"""What an event costs under each form of rule, and that other kinds pay nothing: python -m benchmarks.rules

Each figure is the whole engine in one process, from JSON to published change, and includes the script's own process.
The cases take turns, and the best round of each counts, so that a busy machine disturbs them alike.
"""

import json
import runpy
import time

from statusflow import custom_rules
from statusflow.custom_rules.guard import guarded
from statusflow.engine import local
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Rules
from statusflow.ingest.envelopes.decode import decode
from statusflow.kinds.registry import Registry
from tests.support.objects import deployment, event, pod
from tests.support.programs import ROOT

EVENTS = 400
ROOTS = 40
ROUNDS = 40

# As large as an ordinary custom resource with a Pod template.
SPEC = {
    "replicas": 1,
    "template": {
        "spec": {
            "containers": [
                {
                    "name": f"container-{number}",
                    "image": "example.com/search/index:1.4.2",
                    "args": [f"--option-{option}=value" for option in range(8)],
                    "env": [{"name": f"VARIABLE_{variable}"} for variable in range(12)],
                    "resources": {"limits": {"cpu": "4", "memory": "16Gi"}},
                }
                for number in range(3)
            ]
        }
    },
}


def index(name, well):
    status = {"phase": "Serving" if well else "Building", "vectors": 1000}
    return event("example.com/v1", "VectorIndex", name, spec=SPEC, status=status, at=0)


def leader_worker_set(name, well):
    status = {"readyReplicas": int(well), "conditions": [{"type": "Available", "status": str(well)}]}
    return event("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", name, spec=SPEC, status=status, at=0)


def core(name, well):
    if int(name[1:]) % 4:
        return pod(f"{name}-1", of=f"r{int(name[1:]) // 4 * 4}", waiting=None if well else "ContainerCreating", at=0)
    return deployment(name, available=int(well), at=0)


def stream(make):
    """One event in five changes its object's state."""
    return [json.dumps(make(f"r{n % ROOTS}", n // ROOTS % 10 >= 5)).encode() for n in range(EVENTS)]


def microseconds(loaded, values):
    engine = local.for_replay(Policy(), loaded, "default")
    start = time.perf_counter()
    for value in values:
        engine.receive(decode(value))
    seconds = time.perf_counter() - start
    if not engine.current or any(record.reason.endswith("Error") for record in engine.current.values()):
        raise SystemExit("a rule failed, so its time means nothing")
    return seconds / len(values) * 1e6


def main():
    examples, default = ROOT / "examples", custom_rules.load([])
    lua, cel = (custom_rules.load([str(examples / "rules" / form)]) for form in ("lua", "cel"))
    plugin = runpy.run_path(str(examples / "plugin" / "vector_index_plugin.py"))["PLUGIN"]
    plugged = Rules(Registry(plugins=dict.fromkeys(plugin.kinds, guarded(plugin.resolver))))
    indexes, others = stream(index), stream(core)
    cases = {
        "Custom kind, no rule": (default, indexes),
        "Custom kind, Python plugin": (plugged, indexes),
        "Custom kind, CEL": (cel, indexes),
        "Custom kind, Lua": (lua, indexes),
        "LeaderWorkerSet, shipped rule": (default, stream(leader_worker_set)),
        "Deployments and Pods, built-in resolvers alone": (Rules(), others),
        "Deployments and Pods, shipped rules on": (default, others),
        "Deployments and Pods, a Lua rule for another kind": (lua, others),
    }
    rounds = [[microseconds(*case) for case in cases.values()] for _ in range(ROUNDS)]
    print(f"Microseconds per event; the custom kind's has {len(indexes[0])} bytes")
    for name, times in zip(cases, zip(*rounds, strict=True), strict=True):
        print(f"{name:<52}{min(times):>6.0f}")


if __name__ == "__main__":
    main()
