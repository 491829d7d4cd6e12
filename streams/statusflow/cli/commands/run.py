from statusflow.cli.options import CONNECTION, ENGINE, NEW_TOPICS, with_settings
from statusflow.cli.text import report
from statusflow.settings import Settings

_WORKER = ("host", "port", "inputs", "retention", "max_internal_errors")
_TIMING = ("turn_interval", "tick_interval", "session_timeout")
_METRICS = ("metrics_interval", "metrics_namespaces", "metrics_unhealthy_roots")


@with_settings(*_WORKER, *_TIMING, *ENGINE, *_METRICS, *CONNECTION, *NEW_TOPICS)
def run(settings: Settings) -> None:
    from statusflow import custom_rules
    from statusflow.worker.process import run_worker

    run_worker(settings, custom_rules.load(settings.rules), report)
