"""The form in which a reason is declared, and the catalogue that holds every declaration.

Each reason is declared once, beside the code that gives it. Declaring it enters it in the catalogue. Readers should use
`diagnosis.catalogue`, which makes sure that all declarations have been imported.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, IntEnum, StrEnum, auto


class Rank(IntEnum):
    """The order in which causes are listed. An earlier one tells more, and often explains those after it."""

    CULPRIT = auto()
    """Something outside the Pods holds or breaks all of them, such as a lost Node, a webhook or a queue."""
    OUT_OF_MEMORY = auto()
    IMAGE = auto()
    CANNOT_START = auto()
    LOGGED = auto()
    """No reason has this rank. An exit takes it when its log names the error."""
    INIT_FAILED = auto()
    CRASH_LOOP = auto()
    EXITED = auto()
    NOT_STARTED = auto()
    """The Pod waits for a Node, a volume or its network."""
    EVICTED = auto()
    PREEMPTED = auto()
    DISRUPTED = auto()
    POD_FAILED = auto()
    GATED = auto()
    PROBE = auto()
    """From here on, a cause says that something is not ready and little of why."""
    NOT_READY = auto()
    OWN_WORDS = auto()


class Fault(StrEnum):
    """Who has to act."""

    WORKLOAD = "workload"
    INFRASTRUCTURE = "infrastructure"
    CHOICE = "choice"
    """Somebody meant it, so nobody has to."""


class NextStep(Enum):
    """What to look at after the object that the cause names."""

    NOTHING = auto()
    SUBJECT = auto()
    """The cause's subject, such as a claim or a quota."""
    NODE = auto()
    """The Node that the Pod was given."""


@dataclass(frozen=True)
class Reason:
    code: str
    """A cause's `code`. It is stored and published, so it never changes."""
    rank: Rank
    fault: Fault
    meaning: str
    """One sentence for the manual's reference."""
    _: KW_ONLY
    words: Sequence[str] = ()
    """The cluster's own words for it, beside the code. A cause shows the word as its `reason`."""
    waiting_helps: bool = True
    """False if it lasts until a person changes something."""
    next_step: NextStep = NextStep.NOTHING
    family: str = ""
    """Reasons through which the kubelet cycles share one, so that the whole cycle is announced once."""
    is_loss_of_node: bool = False
    """The Pod went down with its Node. So the Node is the thing to look at, and its workloads are one incident."""
    awaits_capacity: bool = False
    """A report counts the time as a wait for room in the cluster."""
    follows_disruption: bool = False
    """Replacements often show it for a while after their Pods were lost, so it is then no new trouble."""
    noticed_after: float = 0
    """The cluster reports it up to this many seconds after it happened."""

    def __post_init__(self) -> None:
        if CATALOGUE.setdefault(self.code, self) is not self:
            raise ValueError(f"the reason {self.code} is declared twice")
        BY_WORD.update(dict.fromkeys((self.code, *self.words), self))


CATALOGUE: dict[str, Reason] = {}
BY_WORD: dict[str, Reason] = {}

OTHER = Reason("Other", Rank.NOT_STARTED, Fault.WORKLOAD, "A resolver or a plugin gave this cause in its own words.")


def reason_for(code: str) -> Reason:
    """A code that a later release stored or published reads as `OTHER`."""
    return CATALOGUE.get(code, OTHER)
