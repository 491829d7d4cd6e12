"""./dev chaos: the long fault run, on three brokers with replication 3."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from statusflow.cli.running import interrupt_on_signals
from statusflow.kafka.broker import LocalKafka
from tests.chaos import verifier
from tests.chaos.run import OPERATIONS, READER_FAULTS, WORKER_FAULTS, Chaos
from tests.support.pipeline import Pipeline


def plan(count, seed):
    faults = ["all_brokers_away", *["kill_a_broker"] * (count // 25)]
    faults += [*WORKER_FAULTS, *OPERATIONS, *READER_FAULTS * 2, "kill", "kill_between_row_and_outputs"] * count
    faults = faults[:count]
    random.Random(seed).shuffle(faults)
    return faults


def main():
    parser = argparse.ArgumentParser(prog="./dev chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rate", type=int, default=100, help="events a second")
    options = parser.parse_args()

    interrupt_on_signals()
    folder, began = Path(tempfile.mkdtemp(prefix="statusflow-chaos-")), time.monotonic()
    print(f"Logs are in {folder}, and stay there if the run fails.", flush=True)
    with LocalKafka(folder, nodes=3, properties={"log.cleaner.backoff.ms": "5000"}, on_fetch=print) as kafka:
        pipeline = Pipeline(kafka.bootstrap_servers, folder)
        try:
            pipeline.run("topics")
            # So that recoveries late in the run read a changelog that has really been compacted.
            pipeline.configure("changelog", {"segment.ms": 30_000, "min.compaction.lag.ms": 180_000})
            history, log = str(folder / "history.db"), partial(print, flush=True)
            chaos = Chaos(pipeline, kafka, options.seed, rate=options.rate, history=history, log=log)
            counts = chaos.run(plan(options.faults, options.seed), overlap=0.3)
            written, kept = sum(end for _, end in pipeline.offsets("changelog")), len(pipeline.records("changelog"))
        finally:
            pipeline.close()

    print(f"\n{len(chaos.load.sent)} events and {chaos.faults.total()} faults in {time.monotonic() - began:.0f} s")
    for fault, count in sorted(chaos.faults.items()):
        slowest = f"caught up within {chaos.slowest[fault]:.0f} s" if fault in chaos.slowest else ""
        print(f"  {count:3} {fault:30} {slowest}")
    print(f"Compaction kept {kept} of {written} changelog records. {len(chaos.exits)} processes exited by themselves.")
    for name, count in counts.items():
        print(f"{count:9} {name}")
    if verifier.violations(counts):
        sys.exit(1)
    shutil.rmtree(folder)


main()
