"""Which clusters to watch, and how to log in to each: a kubeconfig's contexts, or the Pod's own account."""

import asyncio
import base64
import logging
import os
import re
import ssl
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml
from kubernetes_asyncio.client import Configuration
from kubernetes_asyncio.config import ConfigException
from kubernetes_asyncio.config.incluster_config import InClusterConfigLoader
from kubernetes_asyncio.config.kube_config import KubeConfigLoader, KubeConfigMerger

from statusflow._util import oauth
from statusflow._util.proxies import proxy_for
from statusflow.collector.kubernetes.auth import exec_plugin, oidc
from statusflow.collector.kubernetes.failures import LoginError, Reason, RequestFailure
from statusflow.collector.kubernetes.watch.tuning import USUAL
from statusflow.errors import UsageError
from statusflow.ingest.envelopes.decode import MAX_CLUSTER_LENGTH
from statusflow.settings import Settings

LOGIN_SECONDS = 180  # an exec plugin may wait for someone in a browser

# The library logs what it then raises, and its texts quote a kubeconfig's entries, tokens included.
logging.getLogger("kubernetes_asyncio").setLevel(logging.CRITICAL + 1)


@dataclass
class Credentials:
    configuration: Configuration = field(default_factory=Configuration)
    tls: ssl.SSLContext = field(init=False)
    ca_certificates: bytes = b""
    """The CA as PEM. The files that `configuration` names may be temporary, and are then gone after the login."""
    acting_as: list[tuple[str, str]] = field(default_factory=list)
    """The headers of impersonation."""
    expires_at: float | None = None
    _files: dict[Path, object] = field(default_factory=dict)

    def depend_on(self, file: Path) -> None:
        """Call it before the file is read, so that no write goes unnoticed."""
        self._files[file] = _version(file)

    def have_expired(self) -> bool:
        return self.expires_at is not None and time.time() >= self.expires_at

    def were_rotated(self) -> bool:
        """Whether the file of a token, certificate, key or CA has changed since it was read."""
        return any(_version(file) != version for file, version in self._files.items())


def _version(file: Path) -> object:
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


@dataclass(frozen=True)
class ClusterTarget:
    cluster: str
    """The name that the cluster has in events."""
    files: tuple[Path, ...] = ()
    """The kubeconfig files. Without any, the Pod's own service account is used."""
    context: str = ""
    """Fixed at the start, so that `kubectl config use-context` cannot move a running watch to another cluster."""
    namespace: str = "default"
    """The namespace that kubectl would use."""
    account: Path = USUAL.account_folder

    async def log_in(self) -> Credentials:
        """Reads the files and runs the exec plugin again with each call."""
        credentials = Credentials()
        configuration = credentials.configuration
        try:
            with ExitStack() as temporary_files:
                async with asyncio.timeout(LOGIN_SECONDS):
                    if self.files:
                        await self._from_kubeconfig(credentials, temporary_files)
                    else:
                        self._from_account(credentials)
                credentials.tls = _tls(configuration)
                if configuration.ssl_ca_cert:
                    credentials.ca_certificates = Path(configuration.ssl_ca_cert).read_bytes()
        except TimeoutError:
            raise RequestFailure(Reason.CREDENTIALS, f"the exec plugin did not end within {LOGIN_SECONDS} s") from None
        except Exception as error:
            raise RequestFailure(Reason.CREDENTIALS, f"cannot get credentials: {_describe(error)}") from None
        configuration.proxy = configuration.proxy or proxy_for(str(configuration.host))
        return credentials

    def _from_account(self, credentials: Credentials) -> None:
        token, authority = self.account / "token", self.account / "ca.crt"
        credentials.depend_on(token)
        credentials.depend_on(authority)
        loader = InClusterConfigLoader(str(token), str(authority), try_refresh_token=False)
        loader.load_and_set(credentials.configuration)

    async def _from_kubeconfig(self, credentials: Credentials, temporary_files: ExitStack) -> None:
        """Puts what a plugin or an issuer gives into the user's entry, in memory, for the client library to read."""
        merged = _merge(self.files)
        context = (_loader(merged, self.context).current_context or {})["context"]
        user_file, user = _entry(merged, "user", context.get("user"))
        cluster_file, cluster = _entry(merged, "cluster", context["cluster"])
        if plugin := user.pop("exec", None):
            given, credentials.expires_at = await exec_plugin.credentials(plugin, cluster)
            user.update(given)
        elif (user.get("auth-provider") or {}).get("name") == "oidc":
            del user["auth-provider"]
            user["token"] = await asyncio.to_thread(oidc.id_token, user_file, context["user"])
            credentials.expires_at = oauth.expiry_of(user["token"])
        elif name := user.get("tokenFile"):
            credentials.depend_on(user_file.parent / name)
            user["token"] = _token_in(user_file.parent / name, otherwise=user.get("token"))

        for file, entry, key in (
            (cluster_file, cluster, "certificate-authority"),
            (user_file, user, "client-certificate"),
            (user_file, user, "client-key"),
        ):
            # OpenSSL needs files. The library would create one for every certificate, and never close or delete it.
            if data := entry.pop(f"{key}-data", None):
                entry[key] = temporary_files.enter_context(tempfile.NamedTemporaryFile()).name  # noqa: SIM115
                Path(entry[key]).write_bytes(base64.b64decode(data))
            elif entry.get(key):
                credentials.depend_on(file.parent / entry[key])
        await _loader(merged, self.context).load_and_set(credentials.configuration)
        credentials.acting_as = _impersonation(user)


def _token_in(file: Path, otherwise: str | None) -> str:
    """As in kubectl, the file comes before a token in the kubeconfig itself."""
    if token := (file.read_text().strip() if file.exists() else "") or otherwise:
        return token
    raise LoginError(f"{file}: the token's file is missing or empty")


def _tls(configuration: Configuration) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
        if configuration.cert_file:
            context.load_cert_chain(configuration.cert_file, configuration.key_file)
    except OSError:
        raise LoginError("a certificate or key is not PEM, or the two do not fit") from None
    # Python 3.13 would refuse the certificates that many clusters make for themselves, which kubectl takes.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not configuration.verify_ssl:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _entry(merged: KubeConfigMerger, what: str, name: str | None) -> tuple[Path, dict[str, Any]]:
    """Finds an entry of the kubeconfig, and the file that holds it."""
    for file, config in merged.config_files.items():
        for entry in config.get(f"{what}s") or ():
            if entry["name"] == name:
                return Path(file), entry[what] or {}
    return Path(), {}


def _impersonation(user: dict[str, Any]) -> list[tuple[str, str]]:
    headers = [(f"Impersonate-{name}", user[key]) for key, name in (("as", "User"), ("as-uid", "Uid")) if user.get(key)]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for name, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(name, safe='')}", value) for value in values]
    if headers and not user.get("as"):
        raise LoginError("the kubeconfig's user has as-groups, as-uid or as-user-extra, and no `as`")
    return [(name, str(value)) for name, value in headers]


def targets(settings: Settings, account: Path = USUAL.account_folder) -> list[ClusterTarget]:
    """Gives the clusters to watch. Raises `UsageError` for a mistake that no retry will cure."""
    files = _files(settings.kubeconfig)
    if not files:
        if settings.contexts or "KUBERNETES_SERVICE_HOST" not in os.environ:
            raise UsageError(
                f"no kubeconfig at {os.environ.get('KUBECONFIG') or '~/.kube/config'}. Name one with --kubeconfig"
            )
        if not (account / "token").exists():
            raise UsageError("this Pod has no service account token: set automountServiceAccountToken, or --kubeconfig")
        own = account / "namespace"
        return [
            ClusterTarget(
                settings.cluster, namespace=own.read_text().strip() if own.exists() else "default", account=account
            )
        ]

    merged = _merge(files)
    contexts = list(dict.fromkeys(settings.contexts)) or [_current_context(merged)]
    homes = {context: _namespace(_loader(merged, context)) for context in contexts}
    if len(contexts) == 1 and (not settings.contexts or "cluster" in settings.model_fields_set):
        return [ClusterTarget(settings.cluster, files, contexts[0], homes[contexts[0]])]
    if max(map(len, contexts)) > MAX_CLUSTER_LENGTH:
        raise UsageError(f"--context: it names the cluster, and so may have at most {MAX_CLUSTER_LENGTH} characters")
    return [ClusterTarget(context, files, context, homes[context]) for context in contexts]


def exist(settings: Settings) -> bool:
    """Tells whether there is a kubeconfig or a service account to log in with."""
    return bool(settings.kubeconfig or _files(None) or (USUAL.account_folder / "token").exists())


def _files(named: Path | None) -> tuple[Path, ...]:
    if named:
        if not named.expanduser().exists():
            raise UsageError(f"{named}: no such file")
        return (named.expanduser(),)
    listed = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    return tuple(
        Path(path) for path in map(os.path.expanduser, listed) if os.path.isfile(path) and os.path.getsize(path)
    )


def _merge(files: tuple[Path, ...]) -> KubeConfigMerger:
    merged = KubeConfigMerger("")
    for file in files:
        try:
            merged.load_config(str(file))
            for user in merged.config_files[str(file)].get("users") or ():
                # kubectl looks for a plugin with a relative path beside the kubeconfig.
                if os.sep in (plugin := (user.get("user") or {}).get("exec") or {}).get("command", ""):
                    plugin["command"] = str(file.absolute().parent / plugin["command"])
        except OSError as error:
            raise UsageError(f"{file}: {error.strerror}") from None
        except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, ConfigException) as error:
            mark = getattr(error, "problem_mark", None)
            raise UsageError(f"{file}{f':{mark.line + 1}' if mark else ''}: not a kubeconfig") from None
    return merged


def _current_context(merged: KubeConfigMerger) -> str:
    """Takes the context of the first file, as kubectl does. The client library would take that of the last."""
    for config in merged.config_files.values():
        if context := config.get("current-context"):
            return str(context)
    raise UsageError(f"the kubeconfig has no current context. Choose with --context: {_listed(merged)}")


def _contexts(merged: KubeConfigMerger) -> list[str]:
    entries = (entry for config in merged.config_files.values() for entry in config.get("contexts") or ())
    return sorted({str(entry.get("name")) for entry in entries})


def _listed(merged: KubeConfigMerger) -> str:
    return f"it has {', '.join(_contexts(merged)) or 'none'}"


def _loader(merged: KubeConfigMerger, context: str) -> KubeConfigLoader:
    if context not in _contexts(merged):
        raise UsageError(f"the kubeconfig has no context {context}: {_listed(merged)}")
    try:
        return KubeConfigLoader(merged.config, active_context=context, config_base_path=None)
    except (ConfigException, TypeError, AssertionError) as error:
        raise UsageError(f"the context {context}: {_describe(error)}") from None


def _namespace(loader: KubeConfigLoader) -> str:
    return str((loader.current_context or {}).get("context", {}).get("namespace") or "default")


def _describe(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)
    if isinstance(error, LoginError):
        return str(error)[:500]
    if isinstance(error, ConfigException | UsageError):
        # The library names an entry by printing all of it.
        return re.sub(r"/\{.*", "", str(error), flags=re.DOTALL)[:500]
    return f"the kubeconfig's entry cannot be used ({type(error).__name__})"
