"""Chooses the system that `collect`, `live` and `--direct` read."""

from statusflow.collector.cloudpods.source import CloudpodsWatches
from statusflow.collector.kubernetes.discovery.selection import Question
from statusflow.collector.kubernetes.source import ClusterWatches
from statusflow.engine.route.intake import Rules
from statusflow.settings import Settings


def watches_for(settings: Settings, rules: Rules, question: Question | None = None) -> ClusterWatches:
    """Returns the watches. Only the setting selects Cloudpods, because OpenStack uses the same OS_* variables."""
    return (CloudpodsWatches if settings.cloudpods else ClusterWatches)(settings, rules, question)
