"""A root that is Progressing waits for something that may never come, and so can become stuck.

The rule is quiet about a job that runs, and about a wait on purpose, as for an approval, a lock or an analysis.
"""

from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext

_WAITS = Opinion(is_waiting=True)


def evaluate(context: RuleContext[None]) -> Opinion:
    return NO_OPINION if context.root.activity.paused or context.verdict.reason == "Running" else _WAITS


RULE = Rule("waiting", evaluate, watches=[Input.ROOT])
