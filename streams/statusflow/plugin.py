"""All that a plugin needs: the interface of the built-in resolvers. docs/reference/rules.md has a worked example.

A package offers a `Plugin` through an entry point in the group `statusflow.plugins`.
"""

from statusflow.custom_rules.plugins import Plugin
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.conditions import Condition
from statusflow.kinds.resolver import Cause, Context, Resolver, Verdict
from statusflow.model.health import Health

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
