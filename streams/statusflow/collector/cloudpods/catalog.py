"""Finds the services of one region in the catalog that comes with a token."""

from dataclasses import dataclass

import msgspec

from statusflow.collector.cloudpods.account import Account, is_http_address
from statusflow.collector.kubernetes.failures import Reason, RequestFailure

COMPUTE, LLM = "compute_v2", "llm"


class Endpoint(msgspec.Struct):
    interface: str = ""
    region_id: str = ""
    url: str = ""


class Service(msgspec.Struct):
    id: str = ""
    type: str = ""
    endpoints: list[Endpoint] = []


@dataclass(frozen=True)
class Region:
    uid: str
    """An id that is unique to this installation and region, whatever its address."""
    urls: dict[str, list[str]]
    """The URLs of each service, by its type."""


def find_region(catalog: list[Service], account: Account) -> Region:
    """Raises `RequestFailure`."""
    compute = _service(catalog, COMPUTE)
    name = account.region or _only_region(compute)
    urls = {type: _urls(_service(catalog, type), name, account) for type in (COMPUTE, LLM)}
    return Region(f"{compute.id}/{name}", urls)


def _service(catalog: list[Service], type: str) -> Service:
    for service in catalog:
        if service.type == type and service.endpoints:
            return service
    raise RequestFailure(Reason.NOT_SERVED, f"Cloudpods' catalog has no service of the type {type}")


def _only_region(service: Service) -> str:
    """Returns the only region, and refuses several. climc would pick any, so each login could read another region."""
    first, *others = sorted({endpoint.region_id for endpoint in service.endpoints})
    if others:
        text = f"Cloudpods has the regions {', '.join([first, *others])}. Choose one with OS_REGION_NAME"
        raise RequestFailure(Reason.NOT_SERVED, text)
    return first


def _urls(service: Service, region: str, account: Account) -> list[str]:
    """Returns the service's URLs. Unlike climc, it never uses the interface `slave`, which may lag behind."""
    for place in (f"{region}-{account.zone}", region):
        endpoints = (one for one in service.endpoints if (one.region_id, one.interface) == (place, account.interface))
        if urls := [one.url.rstrip("/") for one in endpoints if is_http_address(one.url)]:
            break
    else:
        offered = ", ".join(sorted({f"{one.interface} in {one.region_id}" for one in service.endpoints}))
        text = f"{service.type} has no {account.interface} endpoint in {region}, but only {offered}"
        raise RequestFailure(Reason.NOT_SERVED, f"{text}. Check OS_ENDPOINT_TYPE and OS_REGION_NAME")
    if _has_tls(account.auth_url) and not all(map(_has_tls, urls)):
        text = f"the {account.interface} endpoint of {service.type} has no TLS, and would expose the login"
        raise RequestFailure(Reason.NOT_SERVED, f"{text}. Choose another with OS_ENDPOINT_TYPE")
    return urls


def _has_tls(url: str) -> bool:
    return url.lower().startswith("https:")
