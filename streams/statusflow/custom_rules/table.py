"""Which of the user's rules judges a kind."""

import fnmatch
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from statusflow.custom_rules.found import Form, Rule, key_of
from statusflow.engine.state.keys import MAX_NAME_LENGTH
from statusflow.ingest.events import CLOUDPODS, GroupKind
from statusflow.kinds.statusless import NEVER_JUDGED


class Table:
    def __init__(self, rules: Iterable[Rule]) -> None:
        # Among wildcards of one form Argo CD chooses at random. Here the first in sorted order wins.
        ranked = sorted(rules, key=_rank)
        self._exact = {rule.key: rule for rule in reversed(ranked) if not rule.form.is_wildcard}
        self._wildcards = [(_pattern(rule).fullmatch, rule) for rule in ranked if rule.form.is_wildcard]
        self._cached = lru_cache(4096)(self._search)

    def rule_for(self, group_kind: GroupKind) -> Rule | None:
        return self._cached(group_kind) if len(group_kind[0]) + len(group_kind[1]) <= MAX_NAME_LENGTH else None

    def rule_in_other_case(self, group_kind: GroupKind) -> Rule | None:
        key = key_of(group_kind).casefold()
        return next((rule for rule in self._exact.values() if rule.key.casefold() == key), None)

    def __contains__(self, group_kind: object) -> bool:
        return isinstance(group_kind, tuple) and self.rule_for(group_kind) is not None

    def _search(self, group_kind: GroupKind) -> Rule | None:
        # A rule's message could quote a Secret. Cloudpods' rows are no Kubernetes objects, which a wildcard expects.
        if group_kind in NEVER_JUDGED or group_kind[0] == CLOUDPODS:
            return None
        key = key_of(group_kind)
        wildcard = next((rule for matches, rule in self._wildcards if matches(key)), None)
        return min(filter(None, (self._exact.get(key), wildcard)), key=_rank, default=None)


def _rank(rule: Rule) -> tuple[int, str, int]:
    # A ConfigMap's wildcards are one set, in which the key `all` replaces the YAML's `*/*`.
    form = Form.CONFIG_MAP_KEY_WILDCARD if rule.form is Form.CONFIG_MAP_YAML_WILDCARD else rule.form
    return form, rule.key, rule.form


def _pattern(rule: Rule) -> re.Pattern[str]:
    """Only a ConfigMap's wildcard crosses the slash between group and kind."""
    if star := {Form.FOLDER_WILDCARD: "_", Form.CEL_WILDCARD: "*"}.get(rule.form):
        return re.compile("[^/]*".join(map(re.escape, rule.key.split(star))))
    return re.compile("|".join(map(fnmatch.translate, _alternatives(rule.key))))


def _alternatives(glob: str) -> Iterator[str]:
    """`{a,b}` spelled out."""
    if braces := re.search(r"\{([^{}]*)\}", glob):
        for choice in braces[1].split(","):
            yield from _alternatives(glob[: braces.start()] + choice + glob[braces.end() :])
    else:
        yield glob
