from collections.abc import AsyncIterator, Callable
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from statusflow.cli.commands.get import RecordOutput
from statusflow.cli.options import CLUSTERS, CONNECTION, output_option, with_settings
from statusflow.cli.reading import log_only_warnings
from statusflow.cli.text import write_json_lines
from statusflow.doctor.findings import CheckResult, Severity, problem
from statusflow.errors import StatusflowError
from statusflow.model.wire import encode_json
from statusflow.records.text.printable import printable
from statusflow.settings import Settings

Check = Callable[[Settings], AsyncIterator[CheckResult]]


class Part(StrEnum):
    CLUSTERS = "clusters"
    KAFKA = "kafka"
    RECEIVERS = "receivers"
    HISTORY = "history"


@with_settings(
    *(*CONNECTION, "inputs", "direct", *CLUSTERS, "cluster", "replace_cluster"),
    *("rules", "alertmanagers", "history", "stale_after"),
    also_without_direct=(*CLUSTERS, "rules"),
)
def doctor(
    settings: Settings,
    only: Annotated[
        list[Part] | None,
        typer.Option(metavar="PART", help="Check only clusters, kafka, receivers or history. You can repeat it."),
    ] = None,
    output: Annotated[
        RecordOutput, output_option(RecordOutput, "Print text, or JSON Lines with json or current.")
    ] = RecordOutput.TABLE,
) -> None:
    from statusflow.cli.running import until_stopped
    from statusflow.doctor import clusters, outputs, pipeline

    checks: dict[Part, Check] = {
        Part.CLUSTERS: clusters.check,
        Part.KAFKA: pipeline.check,
        Part.RECEIVERS: outputs.check_receivers,
        Part.HISTORY: outputs.check_history,
    }

    async def is_well() -> bool:
        results = set()
        for part in dict.fromkeys(only or checks):
            async for finding in _findings(checks[part], settings):
                results.add(finding.result)
                _show(part, finding, output)
        return Severity.PROBLEM not in results

    log_only_warnings(settings)
    if not until_stopped(is_well()):
        raise typer.Exit(1)


async def _findings(check: Check, settings: Settings) -> AsyncIterator[CheckResult]:
    """Turns an error into a finding, so that the other parts are still checked."""
    try:
        async for finding in check(settings):
            yield finding
    except StatusflowError as error:
        yield problem(str(error), "Fix this and run doctor again, because the rest of this part was not checked")
    except TimeoutError:
        yield problem("a request timed out", "Check that each broker's advertised address can be reached")


def _show(part: Part, finding: CheckResult, output: RecordOutput) -> None:
    if output is not RecordOutput.TABLE:
        write_json_lines([encode_json({"part": part, **asdict(finding)})])
        return
    print(f"{finding.result:8} {part:10} {printable(finding.text)}", flush=True)
    if finding.remedy:
        print(f"{'':19} -> {printable(finding.remedy)}", flush=True)
