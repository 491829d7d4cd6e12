"""A real Apache Kafka on loopback, in KRaft mode, for development and tests."""

import base64
import os
import socket
import subprocess
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

from statusflow._util import child_processes
from statusflow.errors import StatusflowError
from statusflow.kafka import distribution

HOST = "127.0.0.1"
START_SECONDS = 120

_API_VERSIONS_REQUEST = bytes.fromhex("0000000a 0012 0000 00000001 ffff")


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [sock.getsockname()[1] for sock in sockets]
    for sock in sockets:
        sock.close()
    return ports


class BrokerNode:
    """One process, both broker and controller."""

    def __init__(self, java: Sequence[str], directory: Path, port: int) -> None:
        self.directory = directory
        self.port = port
        self.properties = directory / "server.properties"
        self.log = directory / "kafka.log"
        self.process: subprocess.Popen[bytes] | None = None
        self._java = java

    def run(self, *arguments: str) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            self.process = child_processes.start_tied([*self._java, *arguments], stdout=log, stderr=log)
        return self.process

    def start(self) -> None:
        self.stop(kill=True)
        self.run("kafka.Kafka", str(self.properties))

    def wait_until_up(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            if not self.process or self.process.poll() is not None or time.monotonic() > deadline:
                raise self.failure("did not start")
            time.sleep(0.1)

    def stop(self, *, kill: bool = False) -> None:
        if self.process:
            child_processes.end(self.process, patience=0 if kill else 30)

    def failure(self, what: str) -> StatusflowError:
        lines = self.log.read_text(errors="replace").splitlines()
        cause = next((line for line in reversed(lines) if "Exception" in line and not line.startswith("\t")), "")
        return StatusflowError(f"Apache Kafka {what}: {cause[:300] or 'no reason given'} (log: {self.log})")

    def _answers(self) -> bool:
        """The port opens before the broker serves, so only an answer counts."""
        try:
            with socket.create_connection((HOST, self.port), timeout=1) as sock:
                sock.sendall(_API_VERSIONS_REQUEST)
                return bool(sock.recv(4))
        except OSError:
            return False


class LocalKafka:
    """Runs the brokers as a context manager. A directory that was used before keeps its topics."""

    def __init__(
        self,
        directory: Path,
        *,
        port: int = 0,
        nodes: int = 1,
        properties: Mapping[str, str] | None = None,
        listeners: Mapping[str, tuple[str, int]] | None = None,
        format_arguments: Sequence[str] = (),
        class_path: Sequence[Path] = (),
        on_fetch: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`listeners` adds listeners to a single node. It maps each name to a security protocol and a port."""
        classes = os.pathsep.join([f"{distribution.libraries(on_fetch)}/*", *map(str, class_path)])
        java = [distribution.java(), "-cp", classes, "-Xmx1g", "-XX:+UseSerialGC"]
        # Without the optimising compiler the broker starts sooner, and leaves more of a small machine to the workers.
        java += [
            "-XX:TieredStopAtLevel=1",
            "-Djava.net.preferIPv4Stack=true",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        ]
        ports = free_ports(2 * nodes)
        ports[0] = port or ports[0]
        self.nodes = [BrokerNode(java, directory.resolve() / f"node-{n}", ports[n]) for n in range(nodes)]
        self._controller_ports = ports[nodes:]
        self._properties = properties or {}
        self._listeners = listeners or {}
        self._format_arguments = format_arguments

    @property
    def bootstrap_servers(self) -> str:
        return ",".join(f"{HOST}:{node.port}" for node in self.nodes)

    def __enter__(self) -> Self:
        return self.start()

    def start(self) -> Self:
        try:
            self._prepare()
            for node in self.nodes:
                node.start()
            for node in self.nodes:
                node.wait_until_up()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        for node in self.nodes:
            # Without its peers the last node of a quorum cannot stop cleanly.
            node.stop(kill=len(self.nodes) > 1)

    def kill(self) -> None:
        for node in self.nodes:
            node.stop(kill=True)

    def _prepare(self) -> None:
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        for number, node in enumerate(self.nodes):
            try:
                socket.create_server((HOST, node.port)).close()
            except OSError as error:
                raise StatusflowError(f"cannot listen on {HOST}:{node.port}: {error.strerror}. Try --port") from None
            try:
                node.directory.mkdir(parents=True, exist_ok=True)
                lines = (f"{name}={value}".replace("\\", "\\\\") for name, value in self._config(number).items())
                node.properties.write_bytes(
                    "\n".join(lines).encode("ascii", "backslashreplace").replace(b"\\x", b"\\u00")
                )
            except OSError as error:
                raise StatusflowError(f"{node.directory}: {error.strerror}") from None
            if not (node.directory / "data" / "meta.properties").exists():
                arguments = (
                    "format",
                    f"--cluster-id={cluster_id}",
                    f"--config={node.properties}",
                    *self._format_arguments,
                )
                if node.run("kafka.tools.StorageTool", *arguments).wait():
                    raise node.failure("could not format its storage")

    def _config(self, number: int) -> dict[str, object]:
        node, copies = self.nodes[number], min(3, len(self.nodes))
        served = {"PLAINTEXT": ("PLAINTEXT", node.port), **self._listeners}
        every = {**served, "CONTROLLER": ("PLAINTEXT", self._controller_ports[number])}
        return {
            "process.roles": "broker,controller",
            "node.id": number,
            "controller.quorum.voters": ",".join(f"{n}@{HOST}:{port}" for n, port in enumerate(self._controller_ports)),
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": ",".join(f"{name}://{HOST}:{port}" for name, (_, port) in every.items()),
            "advertised.listeners": ",".join(f"{name}://{HOST}:{port}" for name, (_, port) in served.items()),
            "listener.security.protocol.map": ",".join(f"{name}:{protocol}" for name, (protocol, _) in every.items()),
            "log.dirs": node.directory / "data",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 2,
            "offsets.topic.replication.factor": copies,
            "transaction.state.log.num.partitions": 2,
            "transaction.state.log.replication.factor": copies,
            "transaction.state.log.min.isr": min(2, copies),
            "log.cleaner.dedupe.buffer.size": 16 * 2**20,
            **self._properties,
        }
