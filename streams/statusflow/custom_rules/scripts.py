"""Gives an event the verdict of the user's script for its kind."""

import logging
import threading
from collections import defaultdict
from time import monotonic

from statusflow.custom_rules.budget import Budget
from statusflow.custom_rules.found import Rule
from statusflow.custom_rules.process import Process
from statusflow.custom_rules.table import Table
from statusflow.custom_rules.verdicts import HINT, TERMINATING, Subject, script_error
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.resolver import Verdict

log = logging.getLogger("statusflow")

_HOOK_FINALIZER = "argocd.argoproj.io/hook-finalizer"
_PAUSED = script_error("The rule was not run: it has overrun its limits too often")


class _Metadata(Fields):
    finalizers: list[str] = []


class _Object(Fields):
    metadata: _Metadata | None = None


_object = Reader(_Object)


class Scripts:
    def __init__(self, table: Table) -> None:
        self._rule_for = table.rule_for
        self._process = Process()
        self._budgets: defaultdict[Rule, Budget] = defaultdict(Budget)
        self._reported: set[tuple[Rule, str]] = set()
        self._lock = threading.Lock()

    def judge(self, event: WatchEvent, time: float) -> Verdict | None:
        """Blocks while the script runs. Safe to call from several threads."""
        rule = self._rule_for(event.group_kind)
        if rule is None:
            return None
        # The engine reports a deleted root as Deleted, whatever the verdict.
        if event.deleted or (event.metadata.deletion_timestamp and not _is_argo_hook(event, rule)):
            return TERMINATING
        with self._lock:
            return self._run(rule, Subject.of(event), time)

    def _run(self, rule: Rule, subject: Subject, time: float) -> Verdict:
        budget, start = self._budgets[rule], monotonic()
        if (limits := budget.limits(start)) is None:
            return _PAUSED
        verdict, lost_seconds = self._process.run(rule, subject, time, limits)
        if lost_seconds:
            budget.charge(start, lost_seconds)
        self._report(rule, verdict)
        return verdict

    def _report(self, rule: Rule, verdict: Verdict) -> None:
        hint = verdict.details.get(HINT, "")
        if (hint or verdict.reason == "ScriptError") and (rule, hint) not in self._reported:
            self._reported.add((rule, hint))
            what = "gave no valid status" if hint else "failed"
            log.warning("the rule at %s %s, which is logged only once: %r", rule.place, what, hint or verdict.message)


def _is_argo_hook(event: WatchEvent, rule: Rule) -> bool:
    """Argo CD still runs the script for a hook that only its own finalizer keeps."""
    metadata = _object(event.raw).metadata
    return rule.form.language == "Lua" and metadata is not None and _HOOK_FINALIZER in metadata.finalizers
