"""Kinds as people type them for kubectl, where no API server is at hand to tell their names."""

from statusflow.kinds.registry import BUILT_IN

_DECLARED = {
    (name, kind.group_kind[0], kind.group_kind[1].casefold())
    for kind in BUILT_IN.values()
    for name in (*kind.short_names, kind.resource_name)
}


def names_kind(typed: str, group: str, kind: str) -> bool:
    """Whether `typed` is the kind, its plural or its short name, in any case and with or without `.GROUP`."""
    typed, kind = typed.casefold(), kind.casefold()
    word, _, in_group = typed.partition(".")
    fits = word in (kind, f"{kind}s", f"{kind}es", f"{kind[:-1]}ies") or (word, group, kind) in _DECLARED
    return typed == kind or (fits and in_group in ("", group))
