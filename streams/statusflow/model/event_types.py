"""The types of the CloudEvents that statusflow publishes."""

from typing import Final

CHANGED: Final = "io.statusflow.status.changed"
MILESTONE: Final = "io.statusflow.rollout.milestone"
STUCK: Final = "io.statusflow.status.stuck"
FLAPPING: Final = "io.statusflow.status.flapping"
SPEC_CHANGED: Final = "io.statusflow.spec.changed"
CONTAINER_FAILED: Final = "io.statusflow.container.failed"
ACTION: Final = "io.statusflow.action.requested"

CONTENT_TYPE: Final = "application/cloudevents+json"
