"""Builds the Kafka Streams peer, and measures it once its JVM is warm."""

import shutil
import signal
import subprocess
import time
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Backlog, Cost
from tests.support.pipeline import Pipeline

WARMING_ROUNDS = 8
_SOURCE = Path(__file__).with_name("peers") / "kafka_streams"


def can_be_built() -> bool:
    return bool(shutil.which("mvn") and shutil.which("javac"))


def cost(pipeline: Pipeline, backlog: Backlog) -> Cost:
    """It has its own statuses, so a round ends with its commits. Each round is the backlog under a new cluster."""
    java = ["java", "-cp", _built(pipeline.folder)]
    arguments = pipeline.bootstrap_servers, pipeline.prefix, pipeline.topic("facts"), pipeline.folder / "state"
    peer = pipeline.start("Peer", *arguments, command=java)
    for number in range(WARMING_ROUNDS):
        backlog.produce(pipeline, cluster=f"warming-{number}")
    pipeline.drain(seconds=600)

    peer.popen.send_signal(signal.SIGSTOP)
    backlog.produce(pipeline, cluster="measured")
    cpu, wall = harness.cpu_seconds([peer]), time.perf_counter()
    peer.popen.send_signal(signal.SIGCONT)
    pipeline.drain()
    found = Cost(harness.cpu_seconds([peer]) - cpu, time.perf_counter() - wall)
    if not any(record.key().startswith(b"measured/") for record in pipeline.records("changes")):
        raise RuntimeError(f"Kafka Streams published no change:\n{peer.stderr}")
    return found


def _built(folder: Path) -> str:
    """The class path."""
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
    subprocess.run(["mvn", "-q", "-B", "-f", _SOURCE / "pom.xml", goal, f"-DoutputDirectory={folder}/libs"], check=True)
    class_path = f"{folder}/libs/*:{folder}/classes"
    subprocess.run(["javac", "-cp", class_path, "-d", folder / "classes", _SOURCE / "Peer.java"], check=True)
    return class_path
