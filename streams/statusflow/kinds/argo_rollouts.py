"""Argo's Rollout. Its status is the phase that its controller reports."""

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.activity import Activity, replicated
from statusflow.kinds.declaration import Kind, Reads
from statusflow.kinds.kubernetes import generic, resolver_of
from statusflow.kinds.kubernetes.words import degraded, detailed, healthy, not_observed, progressing, unknown_phase
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

ROLLOUT = ("argoproj.io", "Rollout")


class _Spec(Fields):
    replicas: Int = 1
    paused: bool = False
    restart_at: str = ""


class _Pause(Fields):
    reason: str = ""


class _Analysis(Fields):
    status: str = ""


class _Strategy(Fields):
    """The status of a canary or of a blue-green update."""

    current_experiment: str = ""
    current_step_analysis_run_status: _Analysis | None = None
    pre_promotion_analysis_run_status: _Analysis | None = None
    post_promotion_analysis_run_status: _Analysis | None = None

    @property
    def is_analysing(self) -> bool:
        runs = (
            self.current_step_analysis_run_status,
            self.pre_promotion_analysis_run_status,
            self.post_promotion_analysis_run_status,
        )
        return bool(self.current_experiment) or any(run and run.status in ("Pending", "Running") for run in runs)


class _Status(Fields):
    phase: str = ""
    message: str = ""
    observed_generation: str = ""
    pause_conditions: list[_Pause] = []
    ready_replicas: Int = 0
    updated_replicas: Int = 0
    current_pod_hash: str = ""
    stable_hash: str = msgspec.field(default="", name="stableRS")
    restarted_at: str = ""
    canary: _Strategy | None = None
    blue_green: _Strategy | None = None


_spec = Reader(_Spec)
_status = Reader(_Status)
_READS = Reads(spec=[_Spec], status=[_Status])


def rollout(event: WatchEvent) -> Verdict:
    spec, status = _spec(event.spec), _status(event.status)
    return detailed(_rollout(event, spec, status), desired=spec.replicas, ready=status.ready_replicas)


def _rollout(event: WatchEvent, spec: _Spec, status: _Status) -> Verdict:
    generation = event.metadata.generation

    if not status.phase:  # it is new, or its controller is older than 1.0
        return generic.any_kind(event) if status.current_pod_hash else not_observed(generation)
    # This comes before the generation check, because an autoscaler raises the generation often and that fixes nothing.
    if status.phase == "Degraded":
        reason, colon, message = status.message.partition(": ")
        return degraded(reason, message) if colon and reason.isalpha() else degraded("Degraded", status.message)
    if status.phase == "Paused":
        step = status.pause_conditions[0].reason if status.pause_conditions and not spec.paused else ""
        return Verdict("Paused", Health.SUSPENDED, step or "Paused", "The rollout is paused")
    if status.observed_generation not in ("", str(generation)) and generation is not None:
        return not_observed(generation)
    if status.phase == "Progressing":
        return progressing("Updating" if _is_rolling(spec, status) else "ReplicasUnavailable", status.message)
    if status.phase == "Healthy":
        return healthy("Available")
    return unknown_phase(status.phase)


def _is_rolling(spec: _Spec, status: _Status) -> bool:
    restarting = spec.restart_at not in ("", status.restarted_at)
    return status.phase == "Progressing" and (status.current_pod_hash != status.stable_hash or restarting)


def activity(event: WatchEvent) -> Activity:
    spec, status = _spec(event.spec), _status(event.status)
    paused = status.phase == "Paused" or any(one and one.is_analysing for one in (status.canary, status.blue_green))
    return replicated(
        spec.replicas,
        status.ready_replicas,
        rolling=_is_rolling(spec, status),
        updated=status.updated_replicas,
        paused=paused,
    )


KINDS = [Kind(ROLLOUT, resolver_of(rollout), reads=_READS, activity=activity, short_names=["ro"])]
