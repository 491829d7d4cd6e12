"""Wall time of the commands that must feel instant."""

import subprocess
import time

from benchmarks.harness import say, spread
from tests.support.cases import RECORDINGS
from tests.support.programs import STATUSFLOW


def measure() -> None:
    for name, arguments in {"--help": ["--help"], "replay": ["replay", RECORDINGS / "stories/job-oom.jsonl"]}.items():
        runs = []
        for _ in range(11):
            began = time.perf_counter()
            subprocess.run([*STATUSFLOW, *arguments], stdout=subprocess.DEVNULL, check=True)
            runs.append(time.perf_counter() - began)
        say(f"statusflow {name}: {spread(runs, 2)} s")
