"""The ports that a Pod or a Pod template declares, and those that its probes use."""

import msgspec

from statusflow.ingest.fields.lenient import Fields, Int


class _ContainerPort(Fields):
    name: str = ""
    container_port: Int = 0
    protocol: str = "TCP"


class _Target(Fields):
    port: Int | str = 0


class _Probe(Fields):
    http_get: _Target | None = None
    tcp_socket: _Target | None = None
    grpc: _Target | None = None


class _Container(Fields):
    name: str = ""
    ports: list[_ContainerPort] = []
    readiness_probe: _Probe | None = None
    liveness_probe: _Probe | None = None
    startup_probe: _Probe | None = None


class PodPorts(Fields):
    containers: list[_Container] = []
    init_containers: list[_Container] = []


class Port(msgspec.Struct, frozen=True, array_like=True, gc=False):
    number: int
    name: str
    protocol: str

    def __str__(self) -> str:
        return f"{self.number}/{self.protocol}" + (f" ({self.name})" if self.name else "")


def ports_in(spec: PodPorts) -> tuple[tuple[Port, ...], tuple[int, ...]]:
    """Returns the declared ports of all containers, which share the Pod's address, and the ports of their probes."""
    ports, probed = [], []
    for container in spec.containers + spec.init_containers:
        ports += [Port(one.container_port, one.name, one.protocol) for one in container.ports]
        for probe in (container.readiness_probe, container.liveness_probe, container.startup_probe):
            if probe and (target := probe.http_get or probe.tcp_socket or probe.grpc):
                probed += [target.port] if isinstance(target.port, int) else []
    return tuple(ports), tuple(dict.fromkeys(probed))
