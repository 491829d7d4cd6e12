"""Runs a kubeconfig's exec plugin as kubectl does. The client library's runner hides its prompts, and never ends it."""

import asyncio
import base64
import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from statusflow._util import child_processes
from statusflow.collector.kubernetes.failures import LoginError
from statusflow.ingest.fields.lenient import Fields
from statusflow.model.times import parse_time

_OF_THE_CLUSTER = ("server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url")


class _Status(Fields):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: str | None = None


class _Credential(Fields):
    api_version: str
    status: _Status


async def credentials(plugin: Mapping[str, Any], cluster: Mapping[str, Any]) -> tuple[dict[str, str], float | None]:
    """Gives the plugin's credentials as the fields of a kubeconfig's user, and their expiry if it names one."""
    command, version, mode = plugin["command"], plugin["apiVersion"], plugin.get("interactiveMode")
    if not shutil.which(command):
        hint = " ".join(str(plugin.get("installHint") or "").split())
        problem = "Permission denied" if os.path.exists(command) else "No such file or directory"
        raise LoginError(f"{command}: {problem}{f'. {hint}' if hint else ''}")
    is_interactive = mode != "Never" and sys.stdin is not None and os.isatty(0)
    if mode == "Always" and not is_interactive:
        raise LoginError(f"{command} needs a terminal")

    spec: dict[str, Any] = {"interactive": is_interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = {name: cluster[name] for name in _OF_THE_CLUSTER if name in cluster}
        extensions = {one["name"]: one["extension"] for one in cluster.get("extensions") or ()}
        spec["cluster"]["config"] = extensions.get("client.authentication.k8s.io/exec")
    info = msgspec.json.encode({"apiVersion": version, "kind": "ExecCredential", "spec": spec}).decode()
    variables = {one["name"]: str(one["value"]) for one in plugin.get("env") or ()} | {"KUBERNETES_EXEC_INFO": info}
    printed = await _run([command, *map(str, plugin.get("args") or ())], {**os.environ, **variables}, is_interactive)

    try:
        credential = msgspec.json.decode(printed, type=_Credential)
    except ValueError:
        raise LoginError(f"{command} printed no ExecCredential") from None
    if credential.api_version != version:
        raise LoginError(f"{command} answers in {credential.api_version[:80]}, and the kubeconfig asks for {version}")
    status = credential.status
    pems = {"client-certificate-data": status.client_certificate_data, "client-key-data": status.client_key_data}
    found = {name: base64.b64encode(pem.encode()).decode() for name, pem in pems.items()} if all(pems.values()) else {}
    if not (found or status.token):
        raise LoginError(f"{command} gave neither a token nor a certificate with its key")
    return found | ({"token": status.token} if status.token else {}), parse_time(status.expiration_timestamp or "")


async def _run(command: list[str], environment: dict[str, str], is_interactive: bool) -> bytes:
    """The plugin shares our standard error.

    At a terminal it stays in our process group, so that it can read keys and gets Ctrl-C.
    """
    is_tied = not (is_interactive or os.isatty(2))
    process = await asyncio.create_subprocess_exec(
        *(child_processes.tied(command) if is_tied else command),
        env=environment,
        stdin=asyncio.subprocess.PIPE if is_tied else None if is_interactive else asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        start_new_session=is_tied,
    )
    assert process.stdout
    try:
        printed = await process.stdout.read()
        # Releasing the plugin lets an agent or a browser that it has started keep running.
        await process.communicate(child_processes.RELEASE if is_tied else None)
    except BaseException:
        if process.stdin:
            process.stdin.close()
        with suppress(ProcessLookupError):
            process.kill()
        raise
    if process.returncode:
        raise LoginError(f"{command[0]} exited with {process.returncode}. What it said is on standard error")
    return printed
