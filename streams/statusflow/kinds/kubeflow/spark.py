"""The Spark operator's SparkApplication. Status is its application state."""

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.declaration import POD, ChildRule, Kind, Reads
from statusflow.kinds.kubernetes import resolver_of
from statusflow.kinds.kubernetes.words import unknown_phase
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

SPARK_APPLICATION = ("sparkoperator.k8s.io", "SparkApplication")

# The operator may still retry in SUBMISSION_FAILED, FAILING and SUCCEEDING, so none of them is final.
_STATES = {
    "": (Health.PROGRESSING, "Pending"),
    "SUBMITTED": (Health.PROGRESSING, "Submitted"),
    "SUBMISSION_FAILED": (Health.PROGRESSING, "SubmissionFailed"),
    "RUNNING": (Health.PROGRESSING, "Running"),
    "SUCCEEDING": (Health.PROGRESSING, "Succeeding"),
    "FAILING": (Health.PROGRESSING, "Failing"),
    "PENDING_RERUN": (Health.PROGRESSING, "PendingRerun"),
    "INVALIDATING": (Health.PROGRESSING, "Invalidating"),
    "RESUMING": (Health.PROGRESSING, "Resuming"),
    "SUSPENDING": (Health.SUSPENDED, "Suspending"),
    "SUSPENDED": (Health.SUSPENDED, "Suspended"),
    "COMPLETED": (Health.SUCCEEDED, "Completed"),
    "FAILED": (Health.FAILED, "ApplicationFailed"),
    "UNKNOWN": (Health.UNKNOWN, "DriverUnknown"),
}


class _State(Fields):
    state: str = ""
    error_message: str = ""


class _Status(Fields):
    application_state: _State = msgspec.field(default_factory=_State)
    execution_attempts: Int = 0


_status = Reader(_Status)
_READS = Reads(status=[_Status])


def spark_application(event: WatchEvent) -> Verdict:
    status = _status(event.status)
    state = status.application_state
    if state.state not in _STATES:
        return unknown_phase(state.state)
    health, reason = _STATES[state.state]
    return Verdict(state.state or "NEW", health, reason, state.error_message, {"attempts": status.execution_attempts})


KINDS = [
    Kind(
        SPARK_APPLICATION,
        resolver_of(spark_application),
        reads=_READS,
        # An executor's controller is the driver's Pod, which has an owner only where the operator could give it one.
        children=[ChildRule(POD, label="sparkoperator.k8s.io/app-name")],
        is_job=True,
        short_names=["sparkapp"],
    )
]
