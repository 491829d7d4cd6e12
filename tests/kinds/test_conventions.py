"""A kind without a rule: its health by convention, and the habits that must raise no alarm."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.objects import Replayed, event, owned_by, pod


def conditions(*texts):
    """Each is `Type=Status`, with a reason and a message after it if it has them."""
    fields = ("type", "status", "reason", "message")
    return {"conditions": [dict(zip(fields, text.replace("=", " ").split(" ", 3), strict=False)) for text in texts]}


def widget(status, **more):
    return event("example.com/v1", "Widget", "w", status=status, **more)


def record(status, **more):
    (found,) = Replayed([widget(status, **more)]).current.values()
    return found


READY = conditions("Ready=True")

SIGNS = [
    ({"phase": "Running"}, "Healthy", "Running"),
    ({"phase": "Failed"}, "Failed", "Failed"),
    ({"phase": "Completed"}, "Succeeded", "Completed"),
    ({"phase": "UpgradeCompleted"}, "Healthy", "UpgradeCompleted"),
    ({"phase": "CompletedWithErrors"}, "Degraded", "CompletedWithErrors"),
    ({"phase": "CrashLoopBackOff"}, "Degraded", "CrashLoopBackOff"),
    ({"phase": "Cluster in healthy state"}, "Healthy", "Cluster in healthy state"),
    ({"state": "error"}, "Degraded", "error"),
    ({"state": "not ready"}, "Progressing", "not ready"),
    ({"state": "paused"}, "Suspended", "paused"),
    ({"status": "InProgress"}, "Progressing", "InProgress"),
    ({"phase": "Ready", "health": "red"}, "Degraded", "red"),
    ({"state": {"phase": "Failed"}}, "Failed", "Failed"),
    ({"health": {"status": "Degraded"}} | READY, "Degraded", "Degraded"),
    ({"applicationState": {"state": "SUBMISSION_FAILED"}}, "Degraded", "SUBMISSION_FAILED"),
    ({"store": {"health": "HEALTH_OK"}}, "Healthy", "HEALTH_OK"),
    ({"clusterState": "Provisioning"}, "Progressing", "Provisioning"),
    ({"ready": True}, "Healthy", "Ready"),
    ({"ready": False, "failureMessage": "no such image"}, "Degraded", "Error"),
    ({"error": {"message": "no such volume"}}, "Degraded", "Error"),
    (conditions("Failed=True OutOfRetries"), "Failed", "OutOfRetries"),
    (conditions("Available=True", "Degraded=True LostQuorum"), "Degraded", "LostQuorum"),
    (conditions("Paused=True"), "Suspended", "Paused"),
    (conditions("Available=True"), "Healthy", "Available"),
    (conditions("Available=False Starting"), "Progressing", "Starting"),
    (conditions("Available=Degraded SomePodsNotReady"), "Progressing", "SomePodsNotReady"),
    (conditions("Synced=False"), "Progressing", "NotSynced"),
    (conditions("Synced=False  failed to decrypt"), "Degraded", "NotSynced"),
    (conditions("Ready=True", "Synced=False ReconcileError"), "Degraded", "ReconcileError"),
    (conditions("Ready=False InstallFailed"), "Degraded", "InstallFailed"),
    (conditions("Ready=False", "InstallFailed=True BadChart"), "Degraded", "BadChart"),
    (conditions("NotReady=True TimeoutException"), "Degraded", "TimeoutException"),
    (conditions("NotReady=True Creating"), "Progressing", "Creating"),
    (conditions("DatabaseReady=True", "CacheReady=False"), "Progressing", "NotCacheReady"),
    (conditions("Progressing=False ProgressDeadlineExceeded"), "Degraded", "ProgressDeadlineExceeded"),
    (conditions("Succeeded=True"), "Succeeded", "Succeeded"),
    (conditions("Succeeded=Unknown"), "Progressing", "Running"),
    (conditions("Succeeded=Unknown Pending"), "Progressing", "Pending"),
    (conditions("Succeeded=False CouldntGetTask"), "Failed", "CouldntGetTask"),
    (conditions("Complete=True JobFailed"), "Failed", "JobFailed"),
    (conditions("failed=True"), "Failed", "failed"),
    (conditions("Ready=True", "Synced=False ReconcilePaused"), "Suspended", "ReconcilePaused"),
    (conditions("ReconciliationPaused=True"), "Suspended", "ReconciliationPaused"),
    (conditions("Accepted=True", "Programmed=False AddressNotAssigned"), "Progressing", "AddressNotAssigned"),
    (conditions("Accepted=True", "ResolvedRefs=False BackendNotFound"), "Progressing", "BackendNotFound"),
    ({"printableStatus": "Stopped"} | conditions("Ready=False"), "Suspended", "Stopped"),
    ({"phase": "Setting up primary"}, "Progressing", "Setting up primary"),
    ({"phase": "Not yet ready"}, "Progressing", "Not yet ready"),
    (conditions("Succeeded=False RunTimeout"), "Failed", "RunTimeout"),
    ({"parents": [conditions("Accepted=True", "ResolvedRefs=False InvalidKind")]}, "Degraded", "InvalidKind"),
    ({"replicas": 3, "readyReplicas": 3}, "Healthy", "Available"),
    ({"phase": "Running", "replicas": 3, "availableReplicas": 1}, "Progressing", "ReplicasUnavailable"),
]

QUIET = {
    "a bad condition that is false": (conditions("Ready=True", "Failed=False", "Degraded=False NoErrors"), "Healthy"),
    "a denied failure": (conditions("Ready=False NoErrorsYet"), "Progressing"),
    "a word that only starts like one": ({"phase": "Failover"}, "Unknown"),
    "a start whose message mentions an error": (conditions("Ready=False Creating error: not found yet"), "Progressing"),
    "a retry": (conditions("Ready=Unknown RetryingAfterFailure"), "Progressing"),
    "a dependency that is still to come": (conditions("Ready=False SecretNotFound"), "Progressing"),
    "a failed part of a well whole": ({"backup": {"phase": "Failed"}} | READY, "Healthy"),
    "a stale condition of a well whole": (conditions("Ready=True", "UpgradeFailed=True"), "Healthy"),
    "the past": ({"lastState": "Failed", "lastRun": {"phase": "Failed"}, "runs": [{"phase": "Failed"}]}, "Unknown"),
    "a wish": ({"desiredState": "Stopped"}, "Unknown"),
    "a progress that has ended": (conditions("Available=True", "Progressing=True NewReplicaSetAvailable"), "Healthy"),
    "an idle thing": (conditions("Active=False NoTraffic", "DisruptionAllowed=False InsufficientPods"), "Unknown"),
    "a long-running thing whose last step succeeded": ({"phase": "Succeeded"} | READY, "Healthy"),
    "a job that has ended with its replicas": ({"phase": "Completed", "replicas": 2, "readyReplicas": 0}, "Succeeded"),
    "replicas without a count of ready ones": ({"replicas": 3}, "Unknown"),
    "a state that was reached": ({"phase": "Ready", "state": "Created"}, "Healthy"),
    "a step that is over": ({"phase": "ScalingCompleted"}, "Healthy"),
    "a job that is no longer ready": ({"phase": "Succeeded"} | conditions("Ready=False PodCompleted"), "Succeeded"),
    "a job that has not ended": (conditions("Succeeded=False NotStarted", "Complete=False JobRuns"), "Unknown"),
    "an upgrade after a failure": ({"phase": "Upgrading"} | conditions("Released=False UpgradeFailed"), "Progressing"),
    "an old condition": (conditions("Ready=False", "LastBackupSucceeded=False LastBackupFailed"), "Progressing"),
    "a feature that is off": ({"tls": {"state": "Stopped"}} | conditions("Deployed=True"), "Healthy"),
    "a wait with a time limit": (conditions("Ready=False  Waiting for error-pages (timeout 10m)"), "Progressing"),
    "a part that is named after failures": (conditions("FailureDomainsReady=True"), "Healthy"),
    "a count of no errors": (conditions("Updating=False  finished with 0 errors"), "Unknown"),
    "a sentence": ({"status": "It has run with an error budget of one in a thousand. " * 3}, "Unknown"),
}


@pytest.mark.parametrize(("status", "health", "reason"), SIGNS, ids=str)
def test_a_sign_gives_the_health(status, health, reason):
    found = record(status)
    assert (found["health"], found["reason"]) == (health, reason)


@pytest.mark.parametrize(("status", "health"), QUIET.values(), ids=QUIET)
def test_no_alarm_for(status, health):
    assert record(status)["health"] == health


def test_the_status_stays_the_word_of_kstatus_and_the_message_is_the_operators():
    found = record({"state": {"phase": "Failed", "message": "2 tasks failed"}})
    assert (found["status"], found["health"], found["message"]) == ("Healthy", "Failed", "2 tasks failed")


@pytest.mark.parametrize("field", ["suspend", "paused"])
def test_a_suspended_object_is_suspended_although_it_is_behind(field):
    status = {"observedGeneration": 1} | conditions("Ready=False InstallFailed")
    assert record(status, spec={field: True}, generation=2)["health"] == "Suspended"
    assert record(status, spec={field: False}, generation=1)["health"] == "Degraded"


def test_a_failure_of_an_earlier_generation_is_outdated():
    assert record({"observedGeneration": 1, "phase": "Failed"}, generation=2)["health"] == "Progressing"


def test_a_condition_of_the_present_generation_counts_although_the_status_is_behind():
    failed = {"type": "Ready", "status": "False", "reason": "BuildFailed", "observedGeneration": 2}
    status = {"observedGeneration": 1, "conditions": [failed]}
    assert record(status, generation=2)["health"] == "Degraded"
    assert record(status, generation=3)["health"] == "Progressing"


def test_suspending_what_has_ended_changes_nothing():
    assert record({"phase": "Failed"}, spec={"suspend": True})["health"] == "Failed"


def test_the_spec_says_how_many_replicas_are_wanted():
    assert record({"replicas": 1, "readyReplicas": 1}, spec={"replicas": 2})["message"] == "1 of 2 replicas are ready"


def test_a_broken_pod_degrades_what_calls_itself_running():
    broken = pod(of=None, waiting="CrashLoopBackOff", ownerReferences=owned_by("example.com/v1", "Widget", "w"))
    (found,) = Replayed([widget({"phase": "Running"}), broken]).current.values()
    assert (found["health"], found["causes"][0]["reason"]) == ("Degraded", "CrashLoopBackOff")


_NAMES = st.sampled_from(["", "-", "phase", "state", "conditions", "type", "status", "reason", "error", "replicas"])
_ANYTHING = st.recursive(
    st.sampled_from([None, True, 1, 2**70, 0.5, "", "-", "True", "False", "Ready", "Failed"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_NAMES, inner, max_size=4),
)


@given(status=_ANYTHING)
def test_no_shape_of_a_status_is_an_error(status):
    assert record(status)["reason"] != "ResolverError"
