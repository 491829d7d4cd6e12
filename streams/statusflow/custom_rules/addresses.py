"""Reports a rule whose key can never match a kind, and suggests the key that was probably meant."""

import re
from pathlib import Path

from statusflow.custom_rules.found import Form, Found, Place, Remark, key_of

ARGO_FOLDER = "resource_customizations"
CORE_KINDS = frozenset(
    {
        *("Binding", "ComponentStatus", "ConfigMap", "Endpoints", "Event", "LimitRange", "Namespace", "Node"),
        *("PersistentVolume", "PersistentVolumeClaim", "Pod", "PodTemplate", "ReplicationController"),
        *("ResourceQuota", "Secret", "Service", "ServiceAccount"),
    }
)
# A custom resource's group must have a dot.
_DOTLESS_GROUPS = ("apps", "autoscaling", "batch", "extensions", "policy")
# Kubernetes allows such a kind, and Zalando's Postgres operator has one.
_LOWER_CASE_KINDS = ("postgresql",)
_FOLDERS = (Form.FOLDER, Form.FOLDER_WILDCARD)
_DOMAIN = re.compile(r"([a-z0-9_-]+\.)+([a-z][a-z0-9-]+|_)")
_VERSION = re.compile(r"v\d+((alpha|beta)\d+)?")


def is_group_folder(name: str, kind: str) -> bool:
    """Whether the folder that the user named is the group of a kind directly in it, or just holds their rules."""
    return bool(_DOMAIN.fullmatch(name)) or (name in _DOTLESS_GROUPS and kind not in CORE_KINDS)


def check(key: str, form: Form, place: Place, found: Found) -> None:
    if "{" in key:
        return  # each of its alternatives may have a group of its own
    group, _, kind = key.rpartition("/")

    def is_plain(name: str) -> bool:
        return not (form.is_wildcard and re.search(r"[_*?\[{]", name))

    if "/" in group or _VERSION.fullmatch(group):
        why, group = "a rule holds for every version", group.partition("/")[0] if "/" in group else "<group>"
    elif not group and (joined := re.fullmatch(r"([a-z0-9.-]+)_([A-Z]\w*)", kind)):
        why, group, kind = "only a ConfigMap's key has `_` after the group", joined[1], joined[2]
    elif not group and "." in kind and is_plain(kind):
        why, (group, _, kind) = "a kind has no dot", kind.rpartition(".")
        if group[:1].isupper():  # as kubectl takes it: Widget.example.com
            kind, _, group = key.partition(".")
    elif "." in kind and group[:1].isupper():
        why, group, kind = "the group comes first", kind, group
    elif group and "." in kind:
        why, kind = "a kind has no dot", "<Kind>"
    elif kind[:1].islower() and is_plain(kind) and kind not in _LOWER_CASE_KINDS:
        why = "a kind starts with a capital (if yours does not, end its name with a wildcard)"
    elif group != group.lower() and is_plain(group):
        why, group = "a group is in lower case", group.lower()
    elif group == "core":
        why, group = "the core group has no name", ""
    elif not group and is_plain(kind) and kind not in CORE_KINDS:
        why, group = "the core group has no such kind", "<group>"
    else:
        if group and "." not in group and is_plain(group) and group not in _DOTLESS_GROUPS:
            found.notes.append(Remark(place, f"`{group}` is taken for the group of {kind}, though it has no dot"))
        return
    meant = _written(group, kind[:1].upper() + kind[1:], form)
    # Argo CD's own folder has held a misplaced script, and a copy of it must load as it is.
    is_argos = form in _FOLDERS and ARGO_FOLDER in Path(place.file).absolute().parts
    remark = Remark(place, f"`{key}` would never match: {why}. Did you mean {meant}?")
    (found.notes if is_argos else found.mistakes).append(remark)


def _written(group: str, kind: str, form: Form) -> str:
    if form.language == "CEL":
        return f"`kind: {kind}` with `apiVersion: {f'{group}/<version>' if group else 'v1'}`"
    if form in (Form.CONFIG_MAP_KEY, Form.CONFIG_MAP_KEY_WILDCARD):
        return f"`resource.customizations.health.{f'{group}_' if group else ''}{kind}`"
    return f"`{key_of((group, kind))}{'/health.lua' if form in _FOLDERS else ''}`"
