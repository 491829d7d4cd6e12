"""The chart's values.schema.json. A misspelt value or setting is refused at the install, not ignored."""

from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from statusflow.settings import Logs, Settings

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_SWITCH: Schema = {"type": "boolean"}
_ANY_OBJECT: Schema = {"type": "object"}
_TEXTS_BY_NAME: Schema = {"type": "object", "additionalProperties": _TEXT}
_REPLICAS: Schema = {"type": "integer", "minimum": 1}

_DURATION: Schema = {"type": ["number", "string"], "pattern": r"^[0-9.]+$|^([0-9.]+ *(ms|s|m|h|d|w) *)+$"}

_SET_BY_THE_CHART = (
    "token",
    "host",
    "port",
    "direct",
    "rules",
    "state",
    "token_file",
    "access",
    "allow_unauthenticated",
)


def _object(*required: str, **properties: Schema) -> Schema:
    needed = {"required": list(required)} if required else {}
    return {"type": "object", "additionalProperties": False, "properties": properties, **needed}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _by_name(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def _process(**more: Schema) -> Schema:
    return _object("enabled", enabled=_SWITCH, resources=_ANY_OBJECT, **more)


def _value(field: FieldInfo) -> Schema:
    """Only words and durations are checked here. The processes check the rest, and take several forms of it."""
    if get_origin(field.annotation) is Literal:
        return {
            "enum": list(dict.fromkeys(form for word in get_args(field.annotation) for form in (word, word.lower())))
        }
    return _DURATION if field.annotation is float else {}


def _settings() -> Schema:
    """Secrets pass, for templates/checks.yaml to say where they belong."""
    offered = (item for item in Settings.model_fields.items() if item[0] not in _SET_BY_THE_CHART)
    described = {name: {"description": field.description, **_value(field)} for name, field in offered}
    # The role depends on these. YAML reads a bare `off` as false.
    checked = {"namespaces": _list(_TEXT), "logs": {"enum": [*get_args(Logs), False]}, "watch_secret_metadata": _SWITCH}
    checked["cloudpods"] = _SWITCH
    return _object(**described | {name: described[name] | check for name, check in checked.items()})


def _access() -> Schema:
    """It has no place for a secret itself, which would be in a ConfigMap."""
    values: Schema = {"type": ["string", "array"], "items": _TEXT, "minItems": 1}
    scope = {"everything": _SWITCH, "cluster": values, "namespace": values, "label": _by_name(values)}
    return _object(
        tokens=_by_name(_object(token_env=_TEXT, token_file=_TEXT, **scope)),
        proxy=_object(secret_env=_TEXT, secret_file=_TEXT, groups_header=_TEXT),
        groups=_by_name(_object(**scope)),
    )


def schema() -> Schema:
    policy = {"enum": ["Always", "IfNotPresent", "Never"]}
    kinds = _object("apiGroups", "resources", apiGroups=_list(_TEXT), resources=_list(_TEXT))
    volume = _object(enabled=_SWITCH, size=_TEXT, storageClass=_TEXT, existingClaim=_TEXT)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **_object(
            "mode",
            mode={"enum": ["direct", "pipeline"]},
            image=_object(
                "repository",
                repository=_TEXT,
                tag=_TEXT,
                digest=_TEXT,
                pullPolicy=policy,
                pullSecrets=_list(_object("name", name=_TEXT)),
            ),
            settings=_settings(),
            env=_list(_object("name", name=_TEXT, value=_TEXT, valueFrom=_ANY_OBJECT)),
            envFrom=_list(_ANY_OBJECT),
            secretFiles=_list({"type": "string", "pattern": "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"}),
            rules=_object(configMap=_TEXT, items=_list(_object("key", "path", key=_TEXT, path=_TEXT))),
            rbac=_object(create=_SWITCH, logs=_SWITCH, configMaps=_SWITCH, extraRules=_list(kinds)),
            serviceAccount=_object(name=_TEXT, annotations=_TEXTS_BY_NAME),
            serve=_process(replicas=_REPLICAS, tokenSecret=_TEXT, access=_access()),
            notify=_process(replicas=_REPLICAS, persistence=volume),
            worker=_process(replicas={**_REPLICAS, "minimum": 0}),  # none while the table is repartitioned
            collector=_process(),
            history=_object(postgresqlSecret=_TEXT),
            persistence=volume,
            monitoring=_object(
                serviceMonitor=_SWITCH,
                prometheusRule=_SWITCH,
                labels=_TEXTS_BY_NAME,
                sendToken=_SWITCH,
                dashboards=_SWITCH,
                dashboardLabels=_TEXTS_BY_NAME,
            ),
            podAnnotations=_TEXTS_BY_NAME,
            podLabels=_TEXTS_BY_NAME,
            nodeSelector=_TEXTS_BY_NAME,
            tolerations=_list(_ANY_OBJECT),
            affinity=_ANY_OBJECT,
            priorityClassName=_TEXT,
            podSecurityContext=_ANY_OBJECT,
            openShift={"enum": ["auto", True, False]},
            # Helm adds the first, and a parent chart may use the second as its condition.
            **{"global": _ANY_OBJECT, "enabled": _SWITCH},
        ),
    }
