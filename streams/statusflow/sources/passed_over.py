"""Keeps the records that a reading left out, so that a second question need not read the topic again."""

from statusflow.records.entries import as_json
from statusflow.records.read_model import ReadModel


class PassedOver:
    """Holds the left-out records that mention a name. They stay undecoded, since most answers need none of them."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._text = as_json(name)
        self._last: dict[str, bytes | None] = {}
        self._naming: dict[str, list[bytes | None]] = {}

    def keep(self, key: str, value: bytes | None) -> None:
        if key in self._naming:
            self._naming[key].append(value)
        elif self._text in (value or b""):
            # The previous value is kept too. It may be the newer one, because a frozen worker can write late.
            self._naming[key] = [self._last.pop(key, None), value]
        else:
            self._last[key] = value

    def add_those_naming_it(self, model: ReadModel) -> None:
        for key, values in self._naming.items():
            for value in values:
                model.apply_record(key, value)
