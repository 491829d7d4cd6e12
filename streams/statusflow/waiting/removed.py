"""How a root ended that was removed before the wait could see it finish, as a Job with a short time to live is."""

import time

from statusflow.collector.kubernetes.auth import credentials
from statusflow.collector.kubernetes.discovery import lookup
from statusflow.engine.local import LocalEngine
from statusflow.engine.route.intake import Rules
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.records.derived_fields import seconds
from statusflow.records.lossless import Lossless
from statusflow.records.selection import RootSelection
from statusflow.settings import Settings
from statusflow.sources.interface import LiveSource
from statusflow.waiting import earlier_states

RECENT_SECONDS = 300
"""A root of that name which finished earlier than this is taken for an earlier run."""


async def last_state(settings: Settings, rules: Rules, found: lookup.FoundObject) -> Lossless[wire.Record] | None:
    """From the API server, which tells an object's last version with its deletion. None unless it had finished."""
    if not (event := await lookup.last_version(settings, found)):
        return None
    event.type, event.metadata.deletion_timestamp = "MODIFIED", ""
    engine = LocalEngine(settings.policy(), rules, found.cluster)
    engine.receive([event], time.time())
    finished = [record for record in engine.current.values() if record.health in earlier_states.FINISHED]
    return Lossless.of(finished[0]) if finished else None


async def recent_uid(settings: Settings, source: LiveSource, selection: RootSelection) -> str | None:
    """For a name that the cluster no longer has, finds the root of that name in the source if it has just finished."""
    places = {
        (selection.cluster or target.cluster, selection.namespace or target.namespace)
        for target in credentials.targets(settings)
    }
    wanted = selection.filter()
    roots = wanted.select((await source.kept_records(wanted)).roots())
    last = max(
        (one for one in roots if (one.cluster, one.namespace) in places), key=lambda one: one.recency, default=None
    )
    if not (last and last.health is Health.DELETED and (finish := earlier_states.finish_of(last.lossless()))):
        return None
    return last.uid if time.time() - seconds(finish.value.since) < RECENT_SECONDS else None
