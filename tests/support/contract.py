"""Validation against the files in schemas/, as a user's own tools would do it."""

import json

import jsonschema
import yaml

from tests.support.programs import ROOT

SCHEMAS = ROOT / "schemas"


def check(channel, messages):
    described = yaml.safe_load((SCHEMAS / "asyncapi.yaml").read_text())["channels"][channel]["messages"].values()
    validators = [
        jsonschema.Draft202012Validator(json.loads((SCHEMAS / m["payload"]["$ref"]).read_text())) for m in described
    ]
    messages = list(messages)
    assert messages
    for message in messages:
        assert sum(validator.is_valid(message) for validator in validators) == 1, message
