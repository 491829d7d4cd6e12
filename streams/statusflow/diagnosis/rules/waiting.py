"""A root that is Progressing waits for something that may never come, and so can become stuck.

The rule is quiet about a job that runs, and about a wait on purpose, as for an approval, a lock or an analysis. It is
also quiet about a long rollout or scale-up, as long as more and more replicas are updated or ready.
"""

from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext, RuleState
from statusflow.model.health import Health

_WAITS = Opinion(is_waiting=True)


class Progress(RuleState):
    best: int | None = None
    """The highest sum of updated and ready replicas in this generation. A replica that flaps never raises it."""
    generation: int | None = None
    """The one that the controller has seen, because the counts are of that."""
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
