"""The tops that are or were in trouble. All receivers share this, so each version of a record is decoded once."""

from collections import defaultdict
from dataclasses import dataclass

from statusflow.incidents import grouping, troubles
from statusflow.incidents.grouping import IncidentPolicy
from statusflow.incidents.troubles import TroublePeriod
from statusflow.notify.routes import Routes
from statusflow.records.derived_fields import seconds
from statusflow.records.entries import Entry
from statusflow.records.read_model import ReadModel


@dataclass(frozen=True, slots=True)
class RoutedTop:
    entry: Entry
    trouble: TroublePeriod | None
    """The top's present trouble, or else the last one that is over."""
    receivers: frozenset[str]
    updated: float


class TroubledTops:
    def __init__(self, model: ReadModel, routes: Routes, policy: IncidentPolicy) -> None:
        self.model, self.routes, self.policy = model, routes, policy
        self.by_id: dict[str, RoutedTop] = {}
        self._revision = -1
        self._overall_titles: dict[tuple[str, str], str] = {}

    def refresh(self) -> None:
        if self._revision == self.model.revision:
            return
        self._revision, known = self.model.revision, self.by_id
        self.by_id = {
            id: top if (top := known.get(id)) and top.entry is entry else self._read(entry)
            for id, entry in self.model.troubled.items()
        }
        by_node: defaultdict[tuple[str, str], list[TroublePeriod]] = defaultdict(list)
        for top in self.by_id.values():
            if top.trouble and not top.trouble.is_over and (node := grouping.lost_node(top.trouble, self.model)):
                by_node[top.entry.cluster, node].append(top.trouble)
        self._overall_titles = {
            place: grouping.of_node(place[1], members, self.model, self.policy).value.title
            for place, members in by_node.items()
        }

    def overall_title(self, cluster: str, node: str) -> str:
        """Returns the title of a lost Node's incident, with the workloads of all teams counted."""
        return self._overall_titles.get((cluster, node), "")

    def _read(self, entry: Entry) -> RoutedTop:
        record = entry.lossless()
        trouble = troubles.present(entry, record) or troubles.past(entry, record, self.policy.hold)
        receivers = self.routes.receivers_of(entry, trouble)
        return RoutedTop(entry, trouble, receivers, seconds(record.value.updated))
