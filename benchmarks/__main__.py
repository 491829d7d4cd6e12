"""./dev bench: the benchmarks, on a local Apache Kafka. They want a quiet machine."""

import argparse
import json
import statistics
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import collect, direct, harness, history, largest, latency, notify, rules, scale, startup, throughput
from statusflow._util import garbage
from statusflow.cli.running import interrupt_on_signals
from statusflow.kafka.broker import LocalKafka

WITH_BROKER = {
    "throughput": throughput.measure,
    "through-collect": throughput.through_collect,
    "recordings": throughput.of_recordings,
    "latency": latency.measure,
    "largest": largest.measure,
    "one-namespace": largest.in_one_namespace,
    "collect": collect.measure,
    "notify-storm": notify.storm,
    "notify-memory": notify.memory,
    "conversion": scale.conversion,
    "writes": scale.bytes_written,
    "growth": scale.growth,
    "churn": scale.churn,
    "workers": scale.second_worker,
}
WITHOUT_BROKER = {
    "startup": startup.measure,
    "direct": direct.measure,
    "notify-dry-run": notify.dry_run,
    "rules": rules.main,
    "history": history.on_sqlite,
    "history-postgresql": history.on_postgresql,
}


def main() -> None:
    names = [*WITH_BROKER, *WITHOUT_BROKER]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(names)}; by default all")
    parser.add_argument("--runs", type=int, default=harness.RUNS)
    parser.add_argument("--no-peers", action="store_true", help=f"compare the throughput with {harness.RELEASE} only")
    parser.add_argument("--json", action="store_true", help="end with the throughputs, in events per CPU second")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the throughputs, as SVG or PNG")
    options = parser.parse_args()
    parts, harness.RUNS = options.parts or names, options.runs
    if unknown := set(parts) - set(names):
        parser.error(f"no such part: {', '.join(unknown)}")
    if (options.json or options.chart or options.no_peers) and "throughput" not in parts:
        parser.error("--json, --chart and --no-peers need the part throughput")
    WITH_BROKER["throughput"] = partial(throughput.measure, with_peers=not options.no_peers)

    interrupt_on_signals()
    garbage.spare_the_table()  # as in a worker, for the engine that runs in this process
    results = {}
    with ExitStack() as stack:
        if set(parts) & set(WITH_BROKER):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="statusflow-bench-")))
            kafka = stack.enter_context(
                LocalKafka(folder, properties={"log.segment.delete.delay.ms": "0"}, on_fetch=print)
            )
        for part in parts:
            results[part] = (
                WITH_BROKER[part](kafka.bootstrap_servers) if part in WITH_BROKER else WITHOUT_BROKER[part]()
            )

    if options.chart:
        from benchmarks import chart

        chart.draw(results["throughput"], options.chart)
    if options.json:
        medians = {name: round(statistics.median(runs)) for name, runs in results["throughput"].items()}
        print(json.dumps({name: median for name, median in medians.items() if name in throughput.CONTENDERS}))


main()
