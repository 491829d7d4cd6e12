"""Fills the server's state and its history from a source of records."""

from statusflow.history.ingest.recorder import Recorder
from statusflow.sources.interface import ChangeListener, LiveSource
from statusflow.web import recent_changes
from statusflow.web.server_state import ServerState


async def follow(source: LiveSource, state: ServerState, recorder: Recorder) -> None:
    changes = ChangeListener(state.apply_change, state.recent.note_gap, earlier=recent_changes.MAX_CHANGES)
    await source.follow_everything(state, changes, recorder)
