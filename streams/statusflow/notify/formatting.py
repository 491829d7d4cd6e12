"""Turns a notice into text. The text of a cluster is left as it is, and each receiver escapes it in its own way."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any
from urllib.parse import urlencode

from msgspec import structs

from statusflow.incidents import blind_spots, ids
from statusflow.kinds.declaration import NODE, starts_runs
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.model.times import format_time
from statusflow.notify.state.rows import Alert, Notice, NoticeStep, Resolution
from statusflow.records.derived_fields import began_unseen, seconds
from statusflow.records.text import next_steps, wording

_LINE_LENGTH = 700
_LISTED_LENGTH = 220
_ENDINGS = {Resolution.RECOVERED: "has recovered", Resolution.DELETED: "was deleted"}


@dataclass(frozen=True)
class MessageText:
    title: str
    facts: dict[str, str]
    """The lines of the message, each under a heading of one word."""
    workloads: list[str]
    link: str | None

    def lines(self) -> list[str]:
        return [*(f"{name}: {text}" for name, text in self.facts.items()), *(f"• {line}" for line in self.workloads)]


def of_alert(alert: Alert, page_url: str | None, *, is_update: bool = False) -> MessageText:
    incident, link = alert.incident, link_to(alert, page_url)
    if alert.is_summary:
        facts = {"Now": alert.overall_title, "Since": _moment(incident.since), "Team": _teams(incident)}
        # A summary that release 0.2 stored has only its tops.
        listed = alert.summarized or [_listed(root, incident) for root in incident.roots if not alert.overall_title]
        return _message(incident.title, facts, listed, link)
    facts = _facts(_most_telling(incident, is_update=is_update), incident, alert.opened_at)
    if _is_blind_spot(incident):
        return _message(incident.title, facts | {"Next": "statusflow doctor"}, [], link)
    if not incident.cause and incident.total == 1:
        return _message(incident.title, facts, [], link)
    workloads = [_listed(root, incident) for root in incident.roots]
    if (more := incident.total - len(workloads)) > 0:
        workloads.append(f"and {more:,} more")
    places = (cause.subject for root in incident.roots for cause in root.causes if cause.subject)
    where = next(filter(None, map(wording.pool_and_zone, places)), "") if incident.node else ""
    return _message(incident.title, facts | {"Where": where, "Overall": alert.overall_title}, workloads, link)


def of_notice(notice: Notice, page_url: str | None) -> MessageText:
    message = of_alert(notice.alert, page_url, is_update=notice.step is NoticeStep.UPDATED)
    incident = notice.alert.incident
    if notice.step is not NoticeStep.RESOLVED:
        lead = "Update" if notice.step is NoticeStep.UPDATED else incident.severity.capitalize()
        return replace(message, title=f"{lead}: {message.title}")
    is_over = notice.resolution not in (Resolution.EXPIRED, Resolution.SILENCED, Resolution.MERGED)
    title = f"Resolved: {_ending(notice)}" if is_over else f"{str(notice.resolution).capitalize()}: {message.title}"
    facts = {
        "Began": _moment(incident.since),
        "Ended": _moment(incident.ended) if incident.ended and is_over else "",
        "Was": message.facts.get("Cause", ""),
    }
    if incident.cause and not _is_blind_spot(incident):
        failed = (wording.title_of(root.resource) for root in incident.roots if root.health == Health.FAILED)
        facts |= {"Incident": incident.title if is_over else "", "Failed": ", ".join(failed)}
    return _message(title, facts, [], message.link)


def _ending(notice: Notice) -> str:
    incident = notice.alert.incident
    if notice.alert.is_summary:
        return f"all that was summed up at {_moment(format_time(notice.alert.opened_at))} is over"
    # An alert of Nodes alone cannot speak for their zone's workloads, which may be down under another alert.
    is_of_nodes = all((root.resource.group, root.resource.kind) == NODE for root in incident.roots)
    if not (cause := incident.cause) or is_of_nodes:
        first, resolution = wording.title_of(incident.roots[0].resource), notice.resolution or Resolution.RECOVERED
        if not (more := incident.total - 1):
            return f"{first} {_ENDINGS[resolution]}"
        # A workload that has stopped flapping may be down for good, under an alert of its own.
        well = "have recovered" if is_of_nodes else "are no longer flapping"
        return f"{first} and {more:,} more {'were deleted' if resolution is Resolution.DELETED else well}"
    name = f"{cause.kind} {'/'.join(filter(None, (cause.namespace, cause.name)))}"
    if _is_blind_spot(incident):
        return f"statusflow is no longer blind to {name}" if incident.cluster else "statusflow's pipeline runs again"
    if starts_runs(cause.kind):
        return f"{name} {_ENDINGS[notice.resolution or Resolution.RECOVERED]}"
    whose = "".join(f" of team {team}" for team in incident.teams[:1])
    return f"{f'the loss of {incident.node}' if incident.node else name} no longer affects workloads{whose}"


def is_for_people(notice: Notice) -> bool:
    """Tells whether a chat should get this notice.

    An expiry or a merger must close an alert, but people would read it as good news.
    """
    return notice.resolution not in (Resolution.EXPIRED, Resolution.MERGED)


def cloud_event(notice: Notice, page_url: str | None) -> dict[str, Any]:
    """Returns what a webhook is posted. `model.incidents.Notification` describes it."""
    data = {
        "incident": notice.alert.lossless.fields,
        "link": link_to(notice.alert, page_url),
        "resolution": notice.resolution,
        "unopened": notice.is_unopened,
    }
    return {
        "specversion": "1.0",
        "id": notice.id,
        "source": "/statusflow/notify",
        "type": f"io.statusflow.incident.{notice.step}",
        "subject": notice.alert.key,
        "time": format_time(notice.time),
        "datacontenttype": "application/json",
        "data": data,
    }


def link_to(alert: Alert, page_url: str | None) -> str | None:
    if not page_url:
        return None
    incident = alert.incident
    if alert.is_summary or _is_blind_spot(incident):
        query = []
    else:
        # An alert that release 0.2 opened has an id of another kind.
        query = [("incident", incident.id) if ids.anchor_of(incident.id) else ("root", incident.roots[0].id)]
    return f"{page_url.rstrip('/')}/?{urlencode(query)}".removesuffix("?")


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _message(title: str, facts: dict[str, str], workloads: Iterable[str], link: str | None) -> MessageText:
    """Leaves out the empty facts and shortens the long ones. A command is never shortened, as it would not work."""
    kept = {name: text if name == "Next" else shortened(text, _LINE_LENGTH) for name, text in facts.items() if text}
    return MessageText(title, kept, [shortened(line, _LISTED_LENGTH) for line in workloads], link)


def _is_blind_spot(incident: wire.Incident) -> bool:
    return bool(incident.cause) and incident.roots[0].resource.group == blind_spots.GROUP


def _most_telling(incident: wire.Incident, *, is_update: bool) -> wire.Affected:
    """Returns the root whose cause the message shows. An update prefers a root whose cause has changed."""
    broken = [root for root in incident.roots if not root.ended]
    moved_on = (root for root in broken if root.episode and root.episode.origin and root.episode.origin.ended)
    showing = (root for root in broken if _shows_the_cause(root, incident))
    return next(chain(moved_on if is_update else (), showing, incident.roots))


def _shows_the_cause(root: wire.Affected, incident: wire.Incident) -> bool:
    """Tells whether the root's first cause still names what the incident is about."""
    if not (incident.cause and root.causes and (subject := root.causes[0].subject)):
        return False
    return incident.cause.name in (subject.name, subject.zone, subject.pool, subject.storage_class)


def _teams(incident: wire.Incident) -> str:
    return ", ".join(incident.teams)


def _facts(root: wire.Snapshot, incident: wire.Incident, now: float) -> dict[str, str]:
    first, more = root.causes[0] if root.causes else None, wording.causes_total(root) - 1
    cause = wording.sentence(first.reason, first.message) if first else wording.own_reason(root)
    change = wording.last_change_of(structs.replace(root, health_since=incident.since), max(now, seconds(root.updated)))
    return {
        "Cause": cause + (f" (+{more:,} more)" if more > 0 and not incident.cause else ""),
        "Signature": (first and first.signature) or "",
        "Hint": (first and first.hint) or "",
        "Where": wording.place_of(first) if first and (first.node or not wording.is_itself(root, first)) else "",
        "Change": change if wording.suspect_of(root) else "",
        "Since": f"{'at least ' if began_unseen(root) else ''}{_moment(incident.since)}",
        "Team": _teams(incident),
        "Note": (root.resource.muting and root.resource.muting.problem) or "",
        "Next": next(iter(next_steps.commands(root)), ""),
    }


def _listed(root: wire.Affected, incident: wire.Incident) -> str:
    if root.ended:
        return f"{wording.title_of(root.resource)} has been well since {root.ended[11:19]}"
    state = ", ".join([root.health, *wording.flags_of(root)])
    why = wording.place_of(root.causes[0]) if _shows_the_cause(root, incident) else wording.why_of(root)
    return wording.sentence(f"{wording.title_of(root.resource)} is {state}", why)


def _moment(time: str) -> str:
    return f"{time[:10]} {time[11:19]} UTC"
