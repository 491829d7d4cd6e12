"""All that is kept of a log."""

import msgspec


class LogSummary(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """It is sent and stored by field name. Only `line` holds text of the log."""

    signature: str = ""
    """The name of the signature that matched. The next four fields are that signature's."""
    fault: str = ""
    """`workload` or `infrastructure`."""
    hint: str = ""
    blames_node: bool = False
    """The Node's hardware or driver failed, so the Node is the thing to look at."""
    follows_peer: bool = False
    """The log only says that another rank went away, so this one did not fail first."""
    exception: str = ""
    """The type of the root exception."""
    line: str = ""
    """The line that tells, with credentials masked."""
