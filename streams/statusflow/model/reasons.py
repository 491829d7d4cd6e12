"""The form in which a reason is declared, and the catalogue that holds every declaration.

Each reason is declared once, beside the code that gives it. Declaring it enters it in the catalogue. Readers should use
`diagnosis.catalogue`, which makes sure that all declarations have been imported.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, IntEnum, StrEnum, auto


class Rank(IntEnum):
    """The order in which causes are listed. An earlier cause says more, and often explains those after it."""

    CULPRIT = auto()
    """Something outside the Pods blocks or breaks them, such as a lost Node, a webhook or a queue."""
    OUT_OF_MEMORY = auto()
    IMAGE = auto()
    CANNOT_START = auto()
    LOGGED = auto()
    """No reason is declared with this rank. An exit gets it when its log names the error."""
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
    """From this rank on, a cause says that something is not ready, but says little about why."""
    NOT_READY = auto()
    OWN_WORDS = auto()


class Fault(StrEnum):
    """Who has to act on a cause."""

    WORKLOAD = "workload"
    INFRASTRUCTURE = "infrastructure"
    CHOICE = "choice"
    """Someone chose this state, so nobody has to act."""


class NextStep(Enum):
    """The object that `why` suggests describing, in addition to the one that gave the cause."""

    NOTHING = auto()
    SUBJECT = auto()
    """The cause's subject, such as a claim or a quota."""
    NODE = auto()
    """The Node that the Pod was scheduled on."""


@dataclass(frozen=True)
class Reason:
    code: str
    """A cause's `code`. It is stored and published, so it never changes."""
    rank: Rank
    fault: Fault
    meaning: str
    """What happened, in whole sentences for the manual's list of reasons."""
    _: KW_ONLY
    advice: str
    """What a person should check or do, in whole sentences. The manual shows it as the reason's next step.

    It holds for every cause with this reason. A finding's `hint` adds what is known about one particular cause.
    """
    words: Sequence[str] = ()
    """Kubernetes' own names for this reason, other than the code. A cause shows such a name as its `reason`."""
    waiting_helps: bool = True
    """False if the problem lasts until a person changes something."""
    next_step: NextStep = NextStep.NOTHING
    family: str = ""
    """The reasons that the kubelet cycles through share a family, so that the whole cycle is announced once."""
    is_loss_of_node: bool = False
    """The Pod went down with its Node. `why` then points to the Node, and the Node's workloads form one incident."""
    awaits_capacity: bool = False
    """A report counts the time with this cause as waiting for capacity."""
    follows_disruption: bool = False
    """Replacement Pods often show this reason for a while after a disruption. It is then not a new problem."""
    noticed_after: float = 0
    """The cluster reports the problem up to this many seconds after it happened."""

    def __post_init__(self) -> None:
        if CATALOGUE.setdefault(self.code, self) is not self:
            raise ValueError(f"the reason {self.code} is declared twice")
        BY_WORD.update(dict.fromkeys((self.code, *self.words), self))


CATALOGUE: dict[str, Reason] = {}
BY_WORD: dict[str, Reason] = {}

OTHER = Reason(
    "Other",
    Rank.NOT_STARTED,
    Fault.WORKLOAD,
    "A resolver or a plugin gave a cause that has no code of its own.",
    advice="Read the cause's `reason` and `message`, and look them up in the documentation of the object's operator.",
)


def reason_for(code: str) -> Reason:
    """Returns the reason with this code, or `OTHER` for a code that only a later release knows."""
    return CATALOGUE.get(code, OTHER)
