"""Rules beyond the built-in resolvers: the user's Lua, CEL and signatures for logs, and plugins.

`finding` reads the user's files, and `table` says which rule a kind gets. `scripts` runs that rule on an event before
it is routed, in the process of `child`. Plugins are resolvers, which join the registry.

Every command loads this, so YAML, CEL and Lua are imported only once they are needed.
"""

import hashlib
from collections.abc import Sequence
from functools import cache

from statusflow.custom_rules import plugins, shipped
from statusflow.custom_rules.found import Found
from statusflow.engine.route.intake import Rules
from statusflow.errors import UsageError
from statusflow.ingest.events import GroupKind
from statusflow.ingest.fields.rule_fields import RuleText
from statusflow.kinds.registry import Registry


def find(paths: Sequence[str]) -> Found:
    """Finds the rules under `paths` and in installed plugins, and every mistake in them. It runs no script."""
    found = Found()
    if paths:
        from statusflow.custom_rules import finding

        finding.read(paths, found)
    plugins.discover(found)
    return found


def load(paths: Sequence[str]) -> Rules:
    """Loads the rules. A broken one is an error, because going on without it would change the status of its roots."""
    found = find(paths)
    if found.mistakes:
        more = len(found.mistakes) - 1
        raise UsageError(f"{found.mistakes[0]}" + (f" (`statusflow rules check` lists {more} more)" if more else ""))

    resolvers = {kind: plugin.resolver for plugin in found.plugins for kind in plugin.kinds}
    pod_labels = sorted({*shipped.POD_LABELS, *found.pod_labels})
    registry = Registry(resolvers, pod_labels, _fingerprint(found))
    plugged = {kind: RuleText(one.source, is_complete=False) for one in found.plugins for kind in one.kinds}
    own = tuple(each.signature for each in found.signatures)
    if not found.rules:
        return Rules(registry, text_for=plugged.get, signatures=own)

    from statusflow.custom_rules.scripts import Scripts
    from statusflow.custom_rules.table import Table

    table = Table(found.rules)
    read = cache(lambda script: RuleText(script.decode(errors="replace"), is_complete=True))

    def text_for(group_kind: GroupKind) -> RuleText | None:
        return read(rule.script) if (rule := table.rule_for(group_kind)) else plugged.get(group_kind)

    return Rules(registry, Scripts(table).judge, blocks=True, kinds=table, text_for=text_for, signatures=own)


def _fingerprint(found: Found) -> str:
    """Hashes the content of the rules. Their paths do not count, and their order counts only for signatures."""
    parts = {
        *(repr((rule.key, int(rule.form), rule.script)) for rule in found.rules),
        *(repr((plugin.kinds, plugin.digest)) for plugin in found.plugins),
        *map(repr, found.pod_labels),
        *(repr((rank, each.signature)) for rank, each in enumerate(found.signatures)),
    }
    return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest() if parts else ""
