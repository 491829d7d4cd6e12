"""Finds Java and Apache Kafka's jars on this machine, or has Maven fetch the jars once."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

from statusflow.errors import StatusflowError

KAFKA_VERSION = "4.1.2"

_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.statusflow</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
"""


class MissingProgram(StatusflowError):
    """This machine lacks a program that a local broker needs."""


def java() -> str:
    home = os.environ.get("JAVA_HOME")
    found = (home and shutil.which("java", path=Path(home, "bin"))) or shutil.which("java")
    # `--list-modules` tells the version in one format for all vendors, and fails on macOS's placeholder.
    modules = subprocess.run([found, "--list-modules"], capture_output=True, text=True).stdout if found else ""
    major = modules.partition("java.base@")[2].partition("\n")[0].partition(".")[0].partition("-")[0]
    if not found or not major.isdigit() or int(major) < 17:
        raise MissingProgram("Apache Kafka needs Java 17 or newer, and no such `java` is on PATH")
    return found


def libraries(on_fetch: Callable[[str], None] = lambda _: None) -> Path:
    """Gives the folder of Kafka's jars. `on_fetch` is called before a download starts."""
    if home := os.environ.get("KAFKA_HOME"):
        if not any(Path(home, "libs").glob("kafka_2.13-4.*.jar")):
            raise StatusflowError(f"KAFKA_HOME is {home}, but its libs folder holds no Apache Kafka 4")
        return Path(home, "libs")

    cached = platformdirs.user_cache_path("statusflow") / f"kafka-{KAFKA_VERSION}"
    if cached.is_dir():
        return cached
    maven = shutil.which("mvn")
    if not maven:
        raise MissingProgram("Apache Kafka is not here: set KAFKA_HOME, or install Maven (`mvn`) to have it fetched")
    on_fetch(f"Fetching Apache Kafka {KAFKA_VERSION} into {cached}, once (45 MB)")
    cached.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cached.parent) as work:
        Path(work, "pom.xml").write_text(_POM)
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
        done = subprocess.run(
            [maven, "-q", "-B", goal, "-DoutputDirectory=libs"], cwd=work, capture_output=True, text=True
        )
        if done.returncode:
            complaint = next((line for line in done.stdout.splitlines() if "ERROR" in line), done.stderr.strip())
            raise MissingProgram(f"Maven could not fetch Apache Kafka: {complaint[:300]}")
        try:
            # One rename, so that a download that is cut off leaves no half-filled cache.
            Path(work, "libs").rename(cached)
        except OSError:
            if not cached.is_dir():
                raise
    return cached
