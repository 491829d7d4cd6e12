"""The troubled tops as all ledgers see them. Each version of a record is read once."""

from collections import defaultdict
from dataclasses import dataclass

from statusflow.incidents import grouping, troubles
from statusflow.incidents.grouping import Terms
from statusflow.incidents.troubles import Trouble
from statusflow.notify.routes import Routes
from statusflow.records.entries import Entry
from statusflow.records.read_model import ReadModel
from statusflow.records.readings import seconds


@dataclass(frozen=True, slots=True)
class Top:
    entry: Entry
    trouble: Trouble | None
    """The present one, else the last that is over."""
    receivers: frozenset[str]
    updated: float


class Fleet:
    def __init__(self, model: ReadModel, routes: Routes, terms: Terms) -> None:
        self.model, self.routes, self.terms = model, routes, terms
        self.tops: dict[str, Top] = {}
        self._revision = -1
        self._wholes: dict[tuple[str, str], str] = {}

    def refresh(self) -> None:
        if self._revision == self.model.revision:
            return
        self._revision, known = self.model.revision, self.tops
        self.tops = {
            id: top if (top := known.get(id)) and top.entry is entry else self._read(entry)
            for id, entry in self.model.troubled.items()
        }
        by_node: defaultdict[tuple[str, str], list[Trouble]] = defaultdict(list)
        for top in self.tops.values():
            if top.trouble and not top.trouble.is_over and (node := grouping.lost_node(top.trouble, self.model)):
                by_node[top.entry.cluster, node].append(top.trouble)
        self._wholes = {
            place: grouping.of_node(place[1], members, self.model, self.terms).value.title
            for place, members in by_node.items()
        }

    def whole(self, cluster: str, node: str) -> str:
        """The title of a lost Node's incident over all teams."""
        return self._wholes.get((cluster, node), "")

    def _read(self, entry: Entry) -> Top:
        record = entry.lossless()
        trouble = troubles.present(entry, record) or troubles.past(entry, record, self.terms.hold)
        receivers = self.routes.receivers_of(entry, trouble)
        return Top(entry, trouble, receivers, seconds(record.value.updated))
