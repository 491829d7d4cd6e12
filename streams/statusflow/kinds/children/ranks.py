"""The order of causes: a lower rank tells more. Ranks are stored, so none may change its number."""

# Whatever else its Pods show follows from these.
LOST_NODE = REFUSED = HELD = 0
HELD_AGAIN = 1

# A container's.
OUT_OF_MEMORY = 1
IMAGE = 2
CANNOT_START = 3
INIT_FAILED = 4
CRASH_LOOP = 5
EXITED = LINGERING = 6

# A Pod's.
UNSCHEDULABLE = WARNING = 7
EVICTED = 8
PREEMPTED = STUCK_TERMINATING = 9
DISRUPTED = 10
POD_FAILED = 11
GATED = 12

# These say that it is not ready, and little of why.
PROBE = 13
NOT_READY = 14
