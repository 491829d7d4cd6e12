"""Fills a read model from the engine in this process."""

from statusflow.engine.local import LocalEngine
from statusflow.model import wire
from statusflow.view.read_model import ReadModel


class EngineFeed:
    def __init__(self, engine: LocalEngine, model: ReadModel) -> None:
        self._engine, self._model = engine, model
        self._applied: dict[str, object] = {}

    def catch_up(self) -> None:
        """Applies what has changed since the last call. The engine makes a new record for each change."""
        # A copy, in one step: with scripts the engine runs in a thread.
        current: dict[str, object] = dict(self._engine.current)
        for key in self._applied.keys() - current.keys():
            self._model.apply_record(key, None)
        for key, record in current.items():
            if self._applied.get(key) is not record:
                self._model.apply_record(key, wire.encode_json(record))
        self._applied = current
