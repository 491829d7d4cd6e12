"""Generates the wire contract from the message models: `python -m statusflow.model.schemas FOLDER`."""

import json
import sys
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from statusflow.model import incidents, messages, stubs
from statusflow.model.event_types import CONTENT_TYPE
from statusflow.release import VERSION

_SUBJECT = "cluster/group/kind/namespace/name, percent-encoded. Treat it as opaque."

# Channel -> what statusflow does with it, its cleanup policy, its key, and its messages by file name.
CHANNELS: dict[str, tuple[str, str, str, dict[str, type[BaseModel]]]] = {
    "events": (
        "receive",
        "delete",
        "The cluster's name, which keeps its events in order. With another key or none, they are ordered by time.",
        {"kubernetes-event": messages.KubernetesEvent, "cloudpods-event": messages.CloudpodsEvent},
    ),
    "changes": (
        "send",
        "delete",
        _SUBJECT,
        {
            "status-changed": messages.StatusChanged,
            "rollout-milestone": messages.RolloutMilestone,
            "status-stuck": messages.StatusStuck,
            "status-flapping": messages.StatusFlapping,
            "spec-changed": messages.SpecChanged,
            "container-failed": messages.ContainerFailed,
        },
    ),
    "current": ("send", "compact", "The subject, a slash and the uid.", {"record": messages.Record}),
    "revisions": ("send", "delete", _SUBJECT, {"record": messages.Record}),
    "freshness": ("send", "compact", "Opaque.", {"freshness": messages.Freshness}),
    "actions": ("send", "delete", _SUBJECT, {"action-requested": messages.ActionRequested}),
    "metrics": ("send", "delete", "The table partition's number.", {"metrics": messages.Metrics}),
    "dead-letters": ("send", "delete", "None.", {"dead-letter": messages.DeadLetter}),
}
_OUTSIDE_KAFKA: dict[str, type[BaseModel]] = {
    "incident": incidents.ListedIncident,
    "notification": incidents.Notification,
}


def _message(name: str, model: type[BaseModel], key: str) -> dict[str, Any]:
    return {
        "name": name,
        "summary": (model.__doc__ or "").strip(),
        "contentType": CONTENT_TYPE if issubclass(model, messages.CloudEvent) else "application/json",
        "payload": {"$ref": f"./{name}.schema.json"},
        "bindings": {"kafka": {"key": {"type": "string", "description": key}}},
    }


def _asyncapi() -> dict[str, Any]:
    channels, operations = {}, {}
    for channel, (action, cleanup, key, models) in CHANNELS.items():
        channels[channel] = {
            "address": f"{{prefix}}.{channel}",
            "parameters": {"prefix": {"default": "statusflow", "description": "The `prefix` setting."}},
            "messages": {name: _message(name, model, key) for name, model in models.items()},
            "bindings": {"kafka": {"topicConfiguration": {"cleanup.policy": [cleanup]}}},
        }
        operations[f"{action}-{channel}"] = {"action": action, "channel": {"$ref": f"#/channels/{channel}"}}
    description = (
        "Delivery is at least once. Keep the highest (first_seen, sequence) for each cluster and uid, and drop what is "
        "not above it. Ignore unknown fields, event types, statuses and reasons."
    )
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "statusflow",
            "version": VERSION,
            "description": description,
            "license": {"name": "Apache-2.0"},
        },
        "servers": {"local": {"host": "127.0.0.1:9092", "protocol": "kafka"}},
        "channels": channels,
        "operations": operations,
    }


def files() -> dict[str, str]:
    """The contents of `schemas/`, by name."""
    found = {"asyncapi.yaml": yaml.safe_dump(_asyncapi(), sort_keys=False, width=120)}
    for models in (*(models for *_, models in CHANNELS.values()), _OUTSIDE_KAFKA):
        for name, model in models.items():
            schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **model.model_json_schema()}
            found[f"{name}.schema.json"] = json.dumps(schema, indent=2) + "\n"
    return found


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for name, text in files().items():
        Path(sys.argv[1], name).write_text(text)
    stubs.PATH.write_text(stubs.text())
