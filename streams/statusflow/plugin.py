"""All that a plugin needs: the interface of the built-in resolvers. docs/rules.md has a worked example.

A package offers a `Plugin` through an entry point in the group `statusflow.plugins`.
"""

from statusflow.envelopes.events import WatchEvent
from statusflow.envelopes.lenient import Fields, Reader
from statusflow.model.health import Health
from statusflow.resolvers.base import Cause, Context, Resolver, Verdict
from statusflow.resolvers.conditions import Condition
from statusflow.rules.plugins import Plugin

__all__ = [
    "Cause",
    "Condition",
    "Context",
    "Fields",
    "Health",
    "Plugin",
    "Reader",
    "Resolver",
    "Verdict",
    "WatchEvent",
]
