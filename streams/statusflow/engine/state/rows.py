"""The rows of the table. They are stored, so read `formats` before changing them.

Each row has the `offset` of the last fact or tick that changed it. The offset is -1 if that happened in an earlier
generation.
"""

from enum import IntEnum

import msgspec

from statusflow.engine.state import keys
from statusflow.engine.state.facts import Fact
from statusflow.engine.state.keys import Address
from statusflow.model.wire import Record

CHECKPOINT_KEY = "checkpoint"


class ObjectRow(msgspec.Struct, array_like=True, tag=0, eq=False, gc=False):
    """The latest fact of one uid. The row depends only on that object's own facts, and never on another row."""

    offset: int
    fact: Fact
    time: float
    """The latest event time among its facts."""
    arrival: int
    """The offset of its first fact."""
    born: float
    """When it was created, or else first received."""
    seen_alive: bool
    """Its first fact was no deletion."""

    @property
    def key(self) -> str:
        return f"o:{self.fact.address}:{keys.join(self.fact.uid)}"

    @property
    def rank(self) -> tuple[float, float, bool, int, str]:
        """Returns the row's rank among its namesakes, of which the highest wins.

        The object that was created later wins. On a tie, the one that was seen later wins, unless it was first seen
        deleted. An object that a later list shows alive wins over both, because a restore of etcd has brought it back.
        """
        version, order = self.fact.version, self.arrival if self.seen_alive else -self.arrival
        alive_at = self.born if version.deleted or version.epoch is None else max(self.born, version.epoch)
        return alive_at, self.born, self.seen_alive, order, self.fact.uid


class Channel(IntEnum):
    CHANGES = 0
    ACTIONS = 1
    REVISIONS = 2


class Message(msgspec.Struct, array_like=True, gc=False):
    channel: Channel
    key: str
    value: bytes


class StatusRow(msgspec.Struct, array_like=True, tag=1, eq=False, gc=False):
    """Everything that is remembered about one root, to detect changes. Times are event times unless noted."""

    offset: int
    address: Address
    uid: str
    time: float
    """When the record last changed. This time never runs backwards."""
    first_seen: float
    since: float
    inventory: bool
    """The root was first seen long after its creation."""
    record: Record | None = None
    """None only until the first verdict."""
    outbox: list[Message] = []
    """The latest events, actions and revisions, until they are known to be delivered."""
    memory: dict[str, bytes] = {}
    """What each resolver remembers, by its name. A Pod can pass from one resolver to another and back."""
    wake_at: float | None = None
    """When to judge the root again. Like all timers, it follows the cluster's clock."""
    waiting_since: float | None = None
    """When the wait began that may make the root stuck, by the cluster's clock."""
    waiting_is_initial: bool = False
    was_ready: bool = False
    degraded_at: float | None = None
    """When it first was Degraded since it was last Healthy or Succeeded."""
    degradations: list[float] = []
    calm_at: float | None = None
    """When, by the cluster's clock, a flapping episode ends."""
    deleted_at: float | None = None
    """When its deletion was received. Its retention runs from then."""
    truncated: bool = False
    """Its shard was too crowded to keep all of its children."""
    asked: dict[str, tuple[int, int]] = {}
    """For each action: the round, and the arrival of the last child for which it was requested."""
    ask_more_at: float | None = None
    """When to request more actions, by the cluster's clock. It is set while more are due than fit one outbox."""
    rule_states: dict[str, bytes] = {}
    """Each rule's state, by the rule's name. Many rows share one dictionary, so it is replaced and never changed."""
    reviewed_at: float = 0.0
    """When a timer last woke it."""
    review: tuple[float, float] | None = None
    """When a state will have lasted long enough to count, and when to look by the cluster's clock."""

    @property
    def key(self) -> str:
        return f"s:{self.address}:{keys.join(self.uid)}"


class Checkpoint(msgspec.Struct, array_like=True, tag=2, eq=False, gc=False):
    """The last tick that removed rows. Every fact before it is applied in full, so a replay skips them."""

    offset: int = -1
    time: float = 0.0
    input_offsets: dict[int, int] = {}

    @property
    def key(self) -> str:
        return CHECKPOINT_KEY

    def covers(self, fact: Fact) -> bool:
        """Returns whether the fact's event was applied before. The time check allows for a recreated input topic."""
        version = fact.version
        return version.received <= self.time and version.offset < self.input_offsets.get(version.origin, 0)


ShardRow = ObjectRow | StatusRow
Row = ShardRow | Checkpoint
