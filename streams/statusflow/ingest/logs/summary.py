"""The summary of a log, which is all that statusflow keeps of it."""

import msgspec


class LogSummary(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """The summary is sent and stored by field name. Only `line` holds text from the log."""

    signature: str = ""
    """The name of the signature that matched. The next four fields are copied from that signature."""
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
    """The line of the root error, with credentials masked."""
