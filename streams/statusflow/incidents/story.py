"""Tells one incident from its start to its end, as a post-mortem needs it. The CLI and the page only lay this out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from statusflow.incidents import describing, ids, listing
from statusflow.incidents.index import Incident, IncidentIndex
from statusflow.incidents.members import Member, severity_of
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.model.times import format_time
from statusflow.records.derived_fields import seconds
from statusflow.records.scope import EVERYTHING, Scope
from statusflow.records.text import wording

MOST_ROOTS = 10
MOST_WORKLOADS = 500
_MOST_LINES = 5
"""The timeline has at most this many changes, and as many edits, so that a large outage still fits on a page."""

Outcome = Literal["open", "recovered", "failed", "suspended", "deleted"]
Step = Literal["change", "failure", "edit", "recovery"]
_ENDINGS: dict[Outcome, str] = {"recovered": "is well again", "suspended": "was suspended", "deleted": "was deleted"}


@dataclass(frozen=True)
class Course:
    """What became of one top in an incident."""

    member: Member
    outcome: Outcome
    first_cause: wire.Cause | None
    """The earliest cause that was known. The member holds the latest."""
    gpu_hours_lost: float | None = None
    edits: Sequence[wire.SpecChange] = ()
    """The changes of its spec while it was in trouble."""

    @property
    def title(self) -> str:
        return wording.title_of(self.member.trouble.resource)

    @property
    def ended(self) -> float | None:
        return self.member.trouble.failed_at or self.member.trouble.ended


def summary_of(incident: Incident, courses: Sequence[Course]) -> wire.PastIncident:
    """Describes an incident by these courses, which may be only some of its own."""
    members = [course.member for course in courses]
    if describing.is_shared(incident):
        message = describing.of_share(incident, describing.workloads_among(members), MOST_ROOTS)
    else:
        message = describing.of_top(members[0])
    known = [course.gpu_hours_lost for course in courses if course.gpu_hours_lost is not None]
    # The list of open incidents ranks a recovered top last. In a past incident it counts like any other.
    severity, lost = severity_of(describing.workloads_among(members)), round(sum(known), 4) if known else None
    # The incident is not over while its Node is still broken, even if all workloads have failed or moved.
    ended = None if any(course.outcome == "open" for course in courses) else message.value.ended
    return message.recast(wire.PastIncident, severity=severity, ended=ended, gpu_hours_lost=lost).value


def of_present(index: IncidentIndex, anchor: ids.Anchor, scope: Scope = EVERYTHING) -> wire.IncidentStory | None:
    """Tells what the present records still show. They have no GPU-hours, and only the last cause of each top."""
    for id, member in index.members.items():
        if id.startswith(anchor.prefix) and int(member.trouble.began) == anchor.time:
            incident = index.incident_of[id]
            members = listing.visible(list(incident.members.values()), scope)
            return told(incident, map(_course_so_far, members), []) if members else None
    return None


def _course_so_far(member: Member) -> Course:
    trouble, change = member.trouble, member.entry.snapshot().last_change
    outcome = outcome_of(member, member.entry.health)
    is_edit = change and trouble.began < seconds(change.time) <= (trouble.failed_at or trouble.ended or float("inf"))
    return Course(member, outcome, trouble.cause, edits=[change] if change and is_edit else [])


def outcome_of(member: Member, health_at_the_end: str) -> Outcome:
    if member.trouble.failed_at or member.trouble.ended is None:
        return "failed" if member.trouble.failed_at else "open"
    if health_at_the_end == Health.DELETED:
        return "deleted"
    return "suspended" if health_at_the_end == Health.SUSPENDED else "recovered"


def told(incident: Incident, courses: Iterable[Course], gaps: Sequence[wire.Gap]) -> wire.IncidentStory:
    in_order = sorted(courses, key=lambda course: (course.member.trouble.began, course.title))
    subjects = [course for course in in_order if course.member.span.is_subject]
    workloads = [course for course in in_order if not course.member.span.is_subject]
    summary, changes = summary_of(incident, in_order), _changes_before(in_order)
    kind = subjects[0].member.entry.kind if subjects else ""
    timeline = [
        *changes[:_MOST_LINES],
        *_failures(subjects, kind),
        *_failures(workloads, "workload"),
        *_alike("edit", ((edit, course) for course in in_order for edit in course.edits))[-_MOST_LINES:],
        *_endings(subjects, kind),
        *_endings(workloads, "workload"),
    ]
    hit = [course for course in in_order if not course.member.trouble.is_node] or in_order
    return wire.IncidentStory(
        incident=summary,
        facts=_facts(summary, (workloads or subjects)[0], changes),
        timeline=sorted(timeline, key=lambda line: seconds(line.time)),
        workloads=[_row(course) for course in hit[:MOST_WORKLOADS]],
        gaps=list(gaps),
    )


def _facts(incident: wire.PastIncident, first: Course, changes: Sequence[wire.StoryLine]) -> dict[str, str]:
    cause, lost = first.first_cause, incident.gpu_hours_lost
    lasted = incident.ended and seconds(incident.ended) - seconds(incident.since)
    facts = {
        "Severity": incident.severity,
        "Lasted": "It is still open" if not incident.ended else wording.spoken(lasted) if lasted else "",
        "Cluster": incident.cluster,
        "Teams": ", ".join(incident.teams),
        "Cause": wording.sentence(cause.reason, cause.message) if cause else wording.own_reason(incident.roots[0]),
        "Hint": (cause and cause.hint) or "",
        "Change": changes[0].text if changes else "None was seen that could explain it",
        "GPU-hours lost": "" if lost is None else f"{lost:,.1f}",
    }
    return {name: text for name, text in facts.items() if text}


def _changes_before(courses: Iterable[Course]) -> list[wire.StoryLine]:
    """Returns the changes that the diagnosis suspects. Any other change merely happened earlier."""
    suspects = (
        (cause.change, course)
        for course in courses
        for cause in (course.first_cause, course.member.trouble.cause)
        if cause and cause.change and seconds(cause.change.time) <= course.member.trouble.began
    )
    return _alike("change", suspects)


def _alike(step: Step, changes: Iterable[tuple[wire.SpecChange, Course]]) -> list[wire.StoryLine]:
    """Gives one line for each change, however many workloads it was made to."""
    by_text: defaultdict[str, dict[str, tuple[float, Course]]] = defaultdict(dict)
    for change, course in changes:
        by_text[wording.changes_text(change.changes)].setdefault(course.member.id, (seconds(change.time), course))
    lines = []
    for text, made in by_text.items():
        time, first = min(made.values(), key=lambda one: one[0])
        others = f" and {wording.counted(len(made) - 1, 'other')}" if len(made) > 1 else ""
        lines.append(_line(time, step, first, f"{first.title}{others}: {text}"))
    return sorted(lines, key=lambda line: seconds(line.time))


def _failures(courses: Sequence[Course], noun: str) -> Iterator[wire.StoryLine]:
    if not courses:
        return
    first, last = courses[0], courses[-1]
    trouble, cause = first.member.trouble, first.first_cause
    why = wording.cause_in(first.member.entry.snapshot(), cause) if cause else ""
    verb = "was found broken" if trouble.began_unseen else "broke first" if len(courses) > 1 else "broke"
    yield _line(trouble.began, "failure", first, wording.sentence(f"{first.title} {verb}", why))
    if len(courses) > 1:
        yield _line(
            last.member.trouble.began, "failure", last, f"{last.title} broke, the last of {_count(courses, noun)}"
        )


def _endings(courses: Sequence[Course], noun: str) -> Iterator[wire.StoryLine]:
    if all(course.ended == course.member.trouble.began for course in courses):
        return  # they failed outright, and the lines of their start have said so
    by_outcome: defaultdict[Outcome, list[Course]] = defaultdict(list)
    for course in sorted(courses, key=lambda course: course.ended or 0):
        if course.ended:
            by_outcome[course.outcome].append(course)
    for outcome, alike in by_outcome.items():
        first, last, words = alike[0], alike[-1], _ENDINGS.get(outcome, "failed")
        step: Step = "failure" if outcome == "failed" else "recovery"
        if first.ended != last.ended:
            yield _line(first.ended or 0, step, first, f"{first.title} {words}, the first of {_count(alike, noun)}")
        if len(alike) > 1:
            yield _line(last.ended or 0, step, last, f"{last.title} {words}, the last of {_count(alike, noun)}")
        else:
            yield _line(last.ended or 0, step, last, f"{last.title} {words}")


def _count(courses: Sequence[Course], noun: str) -> str:
    return wording.counted(len(courses), noun)


def _line(time: float, step: Step, course: Course, text: str) -> wire.StoryLine:
    return wire.StoryLine(time=format_time(time), step=step, text=text, root=_root_of(course))


def _root_of(course: Course) -> str | None:
    return None if course.member.is_blind_spot else course.member.id


def _row(course: Course) -> wire.StoryWorkload:
    member, cause = course.member, course.first_cause
    return wire.StoryWorkload(
        root=_root_of(course),
        title=course.title,
        team=member.team or None,
        since=format_time(member.trouble.began),
        ended=format_time(course.ended) if course.ended else None,
        outcome=course.outcome,
        reason=cause.reason if cause else member.entry.snapshot().reason,
        gpu_hours_lost=course.gpu_hours_lost,
    )
