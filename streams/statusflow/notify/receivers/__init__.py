"""The services that can be notified. Each has its own message format and limits."""

from collections.abc import Callable, Mapping

from statusflow.errors import UsageError
from statusflow.notify.config import ReceiverConfig
from statusflow.notify.receivers import through_apprise
from statusflow.notify.receivers.alertmanager import Alertmanager
from statusflow.notify.receivers.base import Receiver
from statusflow.notify.receivers.pagerduty import PagerDuty
from statusflow.notify.receivers.slack import Slack
from statusflow.notify.receivers.webhook import Webhook

_TYPES: dict[str, Callable[[str, Mapping[str, str]], Receiver]] = {
    "alertmanager": Alertmanager,
    "slack": Slack,
    "apprise": through_apprise.make,
    "pagerduty": PagerDuty,
    "webhook": Webhook,
}


def make(config: ReceiverConfig) -> Receiver:
    """Reads its secrets. Raises `UsageError`."""
    try:
        return _TYPES[config.type](config.name, {name: value.read(name) for name, value in config.values.items()})
    except UsageError as error:
        raise UsageError(f"receiver {config.name}: {error}") from None
