"""Lets a Progressing root become stuck, because it waits for something that may never come.

The rule ignores a job that is running, and an intended wait, such as for an approval, a lock or an analysis. A long
rollout or scale-up is not stuck as long as the number of updated or ready replicas keeps growing.
"""

from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext, RuleState
from statusflow.model.health import Health

_WAITS = Opinion(is_waiting=True)


class Progress(RuleState):
    best: int | None = None
    """The highest sum of updated and ready replicas in this generation. A replica that flaps never raises it."""
    generation: int | None = None
    """The generation that the controller has observed, because the counts belong to that generation."""
    advanced_at: float | None = None


def evaluate(context: RuleContext[Progress]) -> Opinion:
    state, root, activity = context.state, context.root, context.root.activity
    if activity.ready_replicas is None or context.verdict.health is not Health.PROGRESSING:
        state = context.state = Progress()
    else:
        count = activity.ready_replicas + activity.updated_replicas
        if state.best is None or state.generation != root.observed_generation:
            state.best, state.generation = count, root.observed_generation
        elif count > state.best:
            state.best, state.advanced_at = count, context.now
    if activity.paused or context.verdict.is_at_work:
        return NO_OPINION
    return Opinion(is_waiting=True, advanced_at=state.advanced_at) if state.advanced_at else _WAITS


RULE = Rule("waiting", evaluate, watches=[Input.ROOT], state=Progress)
