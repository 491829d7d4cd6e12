"""Logs in with a kubeconfig's `auth-provider: oidc`.

The client library's own code neither checks the issuer's certificate nor saves a new token.
"""

import base64
import logging
import math
import os
import re
import shutil
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import yaml

from statusflow._util import oauth
from statusflow.collector.kubernetes.failures import LoginError

_EARLY_SECONDS = 10
_LOCK_SECONDS = 2
_PLAIN = re.compile(r"[A-Za-z/].+", re.DOTALL)

# An issuer may take each refresh token only once, and several contexts may share one.
_refreshing = threading.Lock()
_unsaved: dict[str, dict[str, str]] = {}
"""New tokens that could not be saved, keyed by the refresh token that the file still holds."""

log = logging.getLogger(__name__)


class _Dumper(yaml.SafeDumper):
    def choose_scalar_style(self) -> str:
        """kubectl reads more bare words as numbers and switches than this library does, such as 012345678901 and y."""
        event: Any = self.event
        return (
            '"' if event.tag.endswith(":str") and not _PLAIN.fullmatch(event.value) else super().choose_scalar_style()
        )


def id_token(file: Path, user: str) -> str:
    """This call blocks. On a thread of its own, it saves new tokens even if the command is stopped meanwhile."""
    with _refreshing:
        stored = _settings_of(yaml.safe_load(file.read_bytes()), user)
        unsaved = _unsaved.get(stored.get("refresh-token", ""), {})
        provider = stored | unsaved
        has_run_out = (oauth.expiry_of(provider.get("id-token", "")) or 0) < time.time() + _EARLY_SECONDS
        tokens = _refreshed(provider, file.parent) if has_run_out else unsaved
        if tokens:
            try:
                _save(file, user, tokens)
            except OSError as error:
                _unsaved[stored["refresh-token"]] = tokens
                text = "%s: %s. The new OIDC tokens are not saved, so kubectl may have to log in"
                log.warning(text, error.filename or file, error.strerror)
        return str((tokens or provider)["id-token"])


def _settings_of(kubeconfig: dict[str, Any], user: str) -> dict[str, Any]:
    entry = next(entry for entry in kubeconfig["users"] if entry["name"] == user)
    provider: dict[str, Any] = entry["user"]["auth-provider"]["config"]
    return provider


def _refreshed(provider: dict[str, Any], folder: Path) -> dict[str, str]:
    if missing := [name for name in ("refresh-token", "idp-issuer-url", "client-id") if not provider.get(name)]:
        raise LoginError(f"the OIDC id-token has run out, and there is no {missing[0]}. Log in again")
    ca_file, ca_data = provider.get("idp-certificate-authority"), provider.get("idp-certificate-authority-data")
    try:
        issuer = oauth.Issuer(ca_file and folder / ca_file, ca_data and base64.b64decode(ca_data).decode())
        client = str(provider["client-id"]), provider.get("client-secret", "")
        fields = {"grant_type": "refresh_token", "refresh_token": provider["refresh-token"]}
        grant = issuer.grant(issuer.token_url(provider["idp-issuer-url"]), client, fields)
    except oauth.IssuerError as error:
        raise LoginError(f"the OIDC token cannot be refreshed: {error}") from None
    if not grant.id_token:
        raise LoginError("the OIDC issuer gave no id_token. Log in again, with the scope openid")
    return {"id-token": grant.id_token, "refresh-token": grant.refresh_token or provider["refresh-token"]}


def _save(file: Path, user: str, tokens: dict[str, str]) -> None:
    """Writes the kubeconfig atomically, while holding the lock that kubectl uses."""
    lock, real = Path(f"{file}.lock"), file.resolve()
    deadline = time.monotonic() + _LOCK_SECONDS
    while lock.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    lock.touch(0, exist_ok=False)
    try:
        kubeconfig = yaml.safe_load(real.read_bytes())
        _settings_of(kubeconfig, user).update(tokens)
        with tempfile.TemporaryDirectory(dir=real.parent) as folder:
            draft = Path(folder, real.name)
            draft.write_text(yaml.dump(kubeconfig, Dumper=_Dumper, sort_keys=False, width=math.inf))
            shutil.copymode(real, draft)
            os.replace(draft, real)
    finally:
        lock.unlink()
