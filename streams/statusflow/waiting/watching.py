"""Finds the root that a wait is for, and shows its record to the gate until that decides or time runs out."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from statusflow import direct, retries, rules
from statusflow.errors import StatusflowError, UsageError
from statusflow.model.health import Health
from statusflow.settings import Settings
from statusflow.sources.kubernetes import credentials, lookup
from statusflow.sources.kubernetes.selection import Question
from statusflow.tasks import together
from statusflow.view import from_kafka, wording
from statusflow.view.entries import Entry
from statusflow.view.filters import Filter
from statusflow.view.read_model import ReadModel
from statusflow.view.selection import Selection
from statusflow.waiting.gate import Gate, Goal, Outcome

_CHECK_SECONDS = 0.25


@dataclass(frozen=True)
class Result:
    passed: bool
    words: str
    root: Entry | None


async def wait(
    settings: Settings,
    selection: Selection,
    goal: Goal,
    *,
    generation: int | None,
    timeout: float,
    on_progress: Callable[[str], None],
) -> Result:
    """Without `generation`, the cluster is asked for it. Raises only if the wait cannot begin, or Kafka fails."""
    if not (selection.kind and selection.name):
        raise UsageError("name the root as KIND/NAME, such as deployment/web")
    waiter = _Waiter(f"{selection.kind}/{selection.name}", on_progress)
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            wanted, goal = selection.filter(), replace(goal, generation=generation or 0)
            if settings.direct or generation is None:
                if not (found := await waiter.look(settings, selection, selection.kind, selection.name)):
                    place = f"the namespace {selection.namespace}" if selection.namespace else "the cluster"
                    return Result(Health.DELETED in goal.healths, f"{waiter.title} does not exist in {place}", None)
                # By uid, or the record of a namesake that was deleted a moment ago could pass.
                wanted = Selection(selection.kind, found.namespace, found.uid, selection.cluster).filter()
                least = max(goal.generation, found.generation)
                goal = replace(goal, generation=least, edited_at=found.edited_at, is_by_uid=True)
                namespaces = [found.namespace] if found.namespace else []
                settings = settings.model_copy(update={"namespaces": namespaces, "selector": None})
            await waiter.follow(settings, selection, wanted, Gate(goal))
    return waiter.result or Result(False, f"time ran out after {wording.spoken(timeout)}: {waiter.said}", waiter.root)


async def _look(settings: Settings, selection: Selection, kind: str, name: str) -> lookup.Found | None:
    if not (settings.direct or credentials.exist(settings)):
        raise UsageError(
            "Kafka may still hold the state from before your edit. Give --generation N, as `kubectl apply -o "
            "jsonpath={.metadata.generation}` prints it, or a kubeconfig. --generation 0 takes any state"
        )
    found = await lookup.find(settings, rules.load(settings.rules), kind, name, selection.namespace)
    if len(settings.contexts) > 1 and selection.cluster:
        found = [one for one in found if one.cluster == selection.cluster]
    if len(found) > 1:
        places = ", ".join(f"{one.cluster}/{one.namespace}" for one in found[:10])
        raise UsageError(f"{kind}/{name} is ambiguous: {places}. Add --namespace, or write KIND.GROUP/NAME")
    return found[0] if found else None


class _Waiter:
    def __init__(self, title: str, on_progress: Callable[[str], None]) -> None:
        self.title = title
        self.said = f"nothing is known of {title} yet"
        self.root: Entry | None = None
        self.result: Result | None = None
        self._on_progress = on_progress

    async def look(self, settings: Settings, selection: Selection, kind: str, name: str) -> lookup.Found | None:
        """A server that is away for a moment must not fail a good deploy."""

        def tell(error: object) -> None:
            if self.said != str(error):
                self._on_progress(f"{error}. Trying again")
            self.said = str(error)

        return await retries.until_done(
            lambda: _look(settings, selection, kind, name),
            outlast=lambda error: isinstance(error, lookup.Away),
            tell=tell,
        )

    async def follow(self, settings: Settings, selection: Selection, wanted: Filter, gate: Gate) -> None:
        model = ReadModel()
        if settings.direct:
            feeding = direct.follow(settings, model, question=Question(selection.kind))
        else:
            feeding = from_kafka.follow(settings, model, wanted)
        await together(feeding, self._judge(model, wanted, gate, settings.direct))

    async def _judge(self, model: ReadModel, wanted: Filter, gate: Gate, sees_all: bool) -> None:
        clock, said = asyncio.get_running_loop().time, None
        while not self.result:
            await model.news(_CHECK_SECONDS)
            if not model.caught_up:
                continue
            self.root, outcome = self._the_root(model, wanted), Outcome.WAITING
            if self.root:
                record = self.root.decode()
                outcome, words = gate.judge(record, clock())
                self.said = f"{wording.title_of(record['resource'])} is {words}"
            elif sees_all and not model.stale and Health.DELETED in gate.goal.healths:
                outcome, self.said = Outcome.PASSED, f"{self.title} is gone"
            elif sees_all and not model.stale:
                raise StatusflowError(f"{self.title} has no record. It is gone, or a part: wait for what owns it")
            if model.stale:
                # What is held may be outdated, so it decides nothing.
                self.said, outcome = model.stale, Outcome.WAITING
            if outcome is not Outcome.WAITING:
                self.result = Result(outcome is Outcome.PASSED, self.said, self.root)
            elif self.said != said:
                self._on_progress(said := self.said)

    def _the_root(self, model: ReadModel, wanted: Filter) -> Entry | None:
        """The latest of that name."""
        fitting = wanted.select(model.roots())
        live = [root for root in fitting if root.health is not Health.DELETED]
        if len(places := sorted({f"{root.cluster}/{root.namespace}/{root.group}" for root in live})) > 1:
            raise UsageError(f"{self.title} is ambiguous: {', '.join(places[:10])}. Add --namespace or --cluster")
        return max(live or fitting, key=lambda root: root.recency, default=None)
