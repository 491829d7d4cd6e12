"""How a root ended that was removed before the wait could see it finish, as a Job with a short time to live is."""

import time
from collections.abc import Sequence

from statusflow.collector.kubernetes.auth import credentials
from statusflow.collector.kubernetes.discovery import lookup
from statusflow.engine.local import LocalEngine
from statusflow.engine.route.intake import Rules
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.records.derived_fields import seconds
from statusflow.records.lossless import Lossless
from statusflow.records.selection import RootSelection, filter_for_all
from statusflow.settings import Settings
from statusflow.sources.interface import LiveSource
from statusflow.waiting import earlier_states

RECENT_SECONDS = 300
"""A root of that name which finished earlier than this is taken for an earlier run."""


async def last_state(settings: Settings, rules: Rules, found: lookup.FoundObject) -> Lossless[wire.Record] | None:
    """Asks the API server for a deleted object's last version. Returns its record if it had finished, or else None."""
    if not (event := await lookup.last_version(settings, found)):
        return None
    event.type, event.metadata.deletion_timestamp = "MODIFIED", ""
    engine = LocalEngine(settings.policy(), rules, found.cluster)
    engine.receive([event], time.time())
    finished = [record for record in engine.current.values() if record.health in earlier_states.FINISHED]
    return Lossless.of(finished[0]) if finished else None


async def recent_uids(
    settings: Settings, source: LiveSource, selections: Sequence[RootSelection]
) -> dict[RootSelection, str]:
    """For names that the cluster no longer has, finds the roots in the source that have just finished."""
    roots = (await source.kept_records(filter_for_all(selections))).roots()
    clusters, uids = credentials.targets(settings), {}
    for selection in selections:
        places = {(selection.cluster or one.cluster, selection.namespace or one.namespace) for one in clusters}
        here = (one for one in selection.filter().select(roots) if (one.cluster, one.namespace) in places)
        last = max(here, key=lambda one: one.recency, default=None)
        finish = earlier_states.finish_of(last.lossless()) if last and last.health is Health.DELETED else None
        if last and finish and time.time() - seconds(finish.value.since) < RECENT_SECONDS:
            uids[selection] = last.uid
    return uids
