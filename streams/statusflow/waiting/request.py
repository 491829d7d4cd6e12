"""What a wait is asked to wait for, in the forms that kubectl takes."""

from collections.abc import Sequence
from dataclasses import dataclass

from statusflow.collector.files import manifests
from statusflow.collector.files.manifests import DeclaredObject
from statusflow.collector.kubernetes.selector.label_selector import LabelSelector
from statusflow.errors import UsageError
from statusflow.ingest.events import GroupKind
from statusflow.kinds.names import names_kind
from statusflow.records.selection import RootSelection

_HOW_TO_NAME = "name each root as KIND/NAME, such as deployment/web, or give -f FILE or -l SELECTOR"


@dataclass(frozen=True)
class WaitRequest:
    named: Sequence[RootSelection] = ()
    declared: Sequence[DeclaredObject] = ()
    """The objects of the manifests."""
    selector: LabelSelector | None = None
    """It chooses among the declared objects if there are any, and otherwise among those of the cluster."""
    kinds: Sequence[str] = ()
    """The selector chooses only among these kinds, if any are given."""
    skipped: Sequence[RootSelection] = ()
    namespace: str | None = None
    all_namespaces: bool = False
    cluster: str | None = None
    generation: int | None = None
    """Without it, the cluster is asked."""
    appear: float = 0
    """How long a target may take to be created."""

    @property
    def is_only_named(self) -> bool:
        return not (self.declared or self.selector)

    def skips(self, group_kind: GroupKind, name: str | None = None) -> bool:
        """Without a name, tells whether the whole kind is skipped."""
        return any(one.name in (None, name) and names_kind(one.kind or "", *group_kind) for one in self.skipped)


def parse(
    words: Sequence[str],
    *,
    files: Sequence[str] = (),
    recursive: bool = False,
    selector: str | None = None,
    skip: Sequence[str] = (),
    namespace: str | None = None,
    all_namespaces: bool = False,
    cluster: str | None = None,
    generation: int | None = None,
    appear: float = 0,
) -> WaitRequest:
    """Checks the arguments, and then reads the files, which blocks until standard input has ended."""
    is_search = selector is not None and not files
    if selector is not None and not selector.strip():
        raise UsageError("--selector is empty, and would match everything")
    if selector and words and (files or len(words) > 1 or "/" in words[0]):
        raise UsageError("--selector goes with kinds, as in `deploy,sts -l app=web`, or with -f, but not with names")
    if all_namespaces and not is_search:
        raise UsageError("--all-namespaces is for a --selector without -f")
    if appear and is_search:
        raise UsageError("--appear needs names or -f, because nothing tells when a selector's last match has appeared")

    kinds = [kind for word in words for kind in word.split(",") if kind] if selector else []
    named = [] if selector else _named(words, namespace, cluster)
    skipped = [RootSelection.parse(one, None, None, None) for word in skip for one in word.split(",")]
    if not (named or files or selector):
        raise UsageError(_HOW_TO_NAME)
    if skipped and not (files or selector):
        raise UsageError("--skip is for -f and --selector")
    if any(one.namespace or not one.kind for one in skipped):
        raise UsageError("--skip takes KIND or KIND/NAME")
    if generation is not None and (files or selector):
        raise UsageError("--generation is for named roots. With -f or --selector, the cluster tells each generation")
    if generation and len(named) > 1:
        raise UsageError("--generation is that of one root. For several, give a kubeconfig, or 0 to take any state")
    for selection in (*named, *skipped, RootSelection(None, namespace, None, cluster)):
        selection.refuse_patterns()

    return WaitRequest(
        named=named,
        selector=LabelSelector(selector) if selector else None,
        declared=manifests.read(files, recursive=recursive),
        kinds=kinds,
        skipped=skipped,
        namespace=namespace,
        all_namespaces=all_namespaces,
        cluster=cluster,
        generation=generation,
        appear=appear,
    )


def _named(words: Sequence[str], namespace: str | None, cluster: str | None) -> list[RootSelection]:
    """The words are each KIND/NAME, or they are one kind and then its names."""
    if any("," in word for word in words):
        raise UsageError("put spaces between the targets, and no commas: deploy/web deploy/api")
    if len(words) > 1 and not any("/" in word for word in words):
        words = [f"{words[0]}/{name}" for name in words[1:]]
    named = [RootSelection.parse(word, None, namespace, cluster) for word in words]
    if not all(one.kind and one.name for one in named):
        raise UsageError(_HOW_TO_NAME)
    return list(dict.fromkeys(named))
