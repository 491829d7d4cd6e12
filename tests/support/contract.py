"""Validation against the files in schemas/, as a user's own tools would do it."""

import json
from functools import cache

import jsonschema
import yaml

from tests.support.programs import ROOT

SCHEMAS = ROOT / "schemas"


@cache
def _validators(channel):
    described = yaml.safe_load((SCHEMAS / "asyncapi.yaml").read_text())["channels"][channel]["messages"].values()
    return [
        jsonschema.Draft202012Validator(json.loads((SCHEMAS / m["payload"]["$ref"]).read_text())) for m in described
    ]


def check(channel, messages):
    messages = list(messages)
    assert messages
    for message in messages:
        assert sum(validator.is_valid(message) for validator in _validators(channel)) == 1, message
