"""Finds the likely mistakes in rules that show only when the rules meet real objects."""

from collections.abc import Collection, Iterator

from statusflow.custom_rules.found import key_of
from statusflow.custom_rules.table import Table
from statusflow.engine.route.intake import Rules
from statusflow.model import wire


def after_replay(rules: Rules, records: Collection[wire.Record]) -> Iterator[str]:
    if not isinstance(table := rules.kinds, Table):
        return
    for kind in sorted({(record.resource.group, record.resource.kind) for record in records}):
        if kind not in table and (rule := table.rule_in_other_case(kind)):
            yield f"{rule.place}: the rule for {rule.key} was not used. Case matters, and the input has {key_of(kind)}."
    # A change of the message alone is not printed, so the replay may have named another field.
    lacking = {(record.resource.kind, record.message) for record in records if record.reason == "FieldMissing"}
    for name, message in sorted(lacking):
        yield f"At the end, the rule for {name} still cannot decide: {message}. Check the spelling, or use has()."
