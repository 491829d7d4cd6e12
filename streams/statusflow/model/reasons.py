"""The causes that statusflow words itself, and that its readers must recognise."""

import re
from typing import Final

NODE_NOT_READY: Final = "NodeNotReady"

_UNBOUND = "PersistentVolumeClaim {} is not bound"


def unbound(claim: str) -> str:
    return _UNBOUND.format(claim)


def unbound_claim_in(message: str) -> str | None:
    found = re.match(_UNBOUND.format(r"(\S+)"), message)
    return found[1] if found else None
