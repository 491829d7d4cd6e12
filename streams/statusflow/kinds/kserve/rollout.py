"""Canary and rollback milestones. They depend only on the InferenceService, so its children cannot reorder them."""

import msgspec

from statusflow.kinds.kserve.facts import Component


class Rollout(msgspec.Struct, frozen=True, gc=False):
    phase: str
    revision: str
    percent: int


def rollout(component: Component) -> Rollout | None:
    revision = component.latest_ready_revision
    entries = [entry for entry in component.traffic if entry.revision_name == revision and entry.latest_revision]
    share = sum(entry.percent or 0 for entry in entries)

    if not revision or not component.latest_rolledout_revision:
        return None  # raw mode, a first deployment, or stopped
    if component.latest_rolledout_revision == revision:
        return Rollout("Stable", revision, 100)
    if not entries:
        return Rollout("Pending", revision, 0)
    if share == 0:
        return Rollout("Held", revision, 0)
    return Rollout("Canary", revision, share)


def milestone(before: Rollout | None, after: Rollout | None) -> str | None:
    if before is None or after is None or before == after:
        return None
    same_revision, move = before.revision == after.revision, (before.phase, after.phase)

    if after.phase == "Stable":
        return "Promoted"
    if same_revision and move in (("Stable", "Canary"), ("Stable", "Held"), ("Canary", "Held")):
        return "RolledBack"
    if same_revision and move == ("Canary", "Canary"):
        return "CanaryShifted"
    if after.phase == "Canary":
        return "CanaryStarted"
    return None
