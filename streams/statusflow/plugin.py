"""Everything that a plugin may import. The built-in resolvers use the same interface.

A package offers a `Plugin` through an entry point in the group `statusflow.plugins`. docs/reference/rules.md has an
example.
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
