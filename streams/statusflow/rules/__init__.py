"""The user's own rules."""

from collections.abc import Sequence

from statusflow.engine.intake import Rules
from statusflow.errors import UsageError


def load(paths: Sequence[str]) -> Rules:
    if paths:
        raise UsageError("--rules: this release has only the built-in resolvers")
    return Rules()
