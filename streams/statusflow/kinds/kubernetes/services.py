"""What a Service's spec says about where its traffic goes."""

import msgspec

from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.children.ports import Port


class Route(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One port of a Service."""

    port: int
    name: str
    protocol: str
    target_number: int
    target_name: str
    """If this is set, `target_number` is 0."""

    @property
    def is_tcp(self) -> bool:
        return self.protocol == "TCP"

    @property
    def target(self) -> str:
        return f"{self.target_name or self.target_number}/{self.protocol}"

    def leads_to(self, port: Port) -> bool:
        is_named = port.name == self.target_name if self.target_name else port.number == self.target_number
        return is_named and port.protocol == self.protocol


class _ServicePort(Fields):
    name: str = ""
    port: Int = 0
    protocol: str = "TCP"
    target_port: Int | str = 0


class ServiceSpec(Fields):
    type: str = ""
    cluster_ip: str = msgspec.field(default="", name="clusterIP")
    selector: dict[str, str] = {}
    ports: list[_ServicePort] = []

    @property
    def routes(self) -> tuple[Route, ...]:
        found = []
        for one in self.ports:
            target = one.target_port or one.port
            number, name = (target, "") if isinstance(target, int) else (0, target)
            found.append(Route(one.port, one.name, one.protocol, number, name))
        return tuple(found)


read_service = Reader(ServiceSpec)
