"""etcd is really restored from a backup, so that versions go back."""

import pytest

from tests.support.cluster.control_plane import ControlPlane
from tests.support.cluster.namespace import Namespace
from tests.support.programs import wait_for


@pytest.fixture
def own_plane(tmp_path):
    with ControlPlane(tmp_path).running() as made:
        yield made


def test_statuses_follow_the_restore_whether_or_not_collect_saw_it(own_plane, pipeline):
    namespace = Namespace(own_plane)

    def collect(cluster):
        flags = ("--kubeconfig", own_plane.kubeconfig, "--kind", "CronJob", "--cluster", cluster)
        return pipeline.start("collect", "--port", 0, *flags).wait_until_ready()

    def both_show(**reasons):
        def shown():
            records = pipeline.current().values()
            return {(r["resource"]["cluster"], r["resource"]["name"]): r["reason"] for r in records}

        wanted = {(cluster, name): reason for cluster in ("running", "restarted") for name, reason in reasons.items()}
        wait_for(lambda: shown() == wanted, lambda: f"{wanted}, not {shown()}")

    pipeline.worker("--partitions", 1)
    for name in ("changed", "deleted"):
        namespace.cron_job(name)
    own_plane.back_up()
    running, restarted = collect("running"), collect("restarted")
    for n in range(300):  # far enough ahead that the restored server does not catch up by itself
        namespace.patch("cronjobs", "changed", {"spec": {"suspend": True, "startingDeadlineSeconds": 100 + n}})
    namespace.delete("cronjobs", "deleted")
    namespace.cron_job("created")
    both_show(changed="Suspended", deleted="Deleted", created="Scheduled")

    restarted.stop()
    own_plane.restore()
    collect("restarted")

    both_show(changed="Scheduled", deleted="Scheduled", created="Deleted")
    assert "etcd seems to have been restored" in running.stderr
    namespace.delete("cronjobs", "changed")
    both_show(changed="Deleted", deleted="Scheduled", created="Deleted")
