"""Says how the PersistentVolume that comes nearest to a claim differs from what the claim asks for."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

import msgspec

from statusflow.ingest.fields.lenient import Fields
from statusflow.kinds.quantities import value_of

_OLD_CLASS = "volume.beta.kubernetes.io/storage-class"
"""Where this annotation is set, Kubernetes takes it in place of `storageClassName`."""
_MAX_DIFFERENCES = 2


class _Annotations(Fields):
    storage_class: str | None = msgspec.field(default=None, name=_OLD_CLASS)


class _Metadata(Fields):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    deletion_timestamp: str = ""
    labels: dict[str, str] = {}
    annotations: _Annotations = msgspec.field(default_factory=_Annotations)


class _Expression(Fields):
    key: str = ""
    operator: str = ""
    values: list[str] = []

    def holds_for(self, labels: dict[str, str]) -> bool:
        is_there = labels.get(self.key) in self.values if self.operator in ("In", "NotIn") else self.key in labels
        return is_there == (self.operator in ("In", "Exists"))

    def __str__(self) -> str:
        values = ",".join(self.values)
        forms = {"Exists": self.key, "DoesNotExist": f"!{self.key}", "NotIn": f"{self.key} notin ({values})"}
        return forms.get(
            self.operator, f"{self.key}={values}" if len(self.values) == 1 else f"{self.key} in ({values})"
        )


class _Selector(Fields):
    match_labels: dict[str, str] = {}
    match_expressions: list[_Expression] = []

    def unmet_by(self, labels: dict[str, str]) -> _Expression | None:
        terms = [_Expression(key, "In", [value]) for key, value in self.match_labels.items()] + self.match_expressions
        return next((term for term in terms if not term.holds_for(labels)), None)


class _Size(Fields):
    storage: str | int = ""


class _Resources(Fields):
    requests: _Size = msgspec.field(default_factory=_Size)


class _Spec(Fields):
    storage_class_name: str = ""
    access_modes: list[str] = []
    volume_mode: str = "Filesystem"
    # Of a claim.
    resources: _Resources = msgspec.field(default_factory=_Resources)
    selector: _Selector | None = None
    volume_name: str = ""
    # Of a volume.
    capacity: _Size = msgspec.field(default_factory=_Size)
    claim_ref: _Metadata | None = None


class _Status(Fields):
    phase: str = ""


class Storage(Fields):
    """A claim or a volume. The two have most of their fields in common."""

    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    spec: _Spec = msgspec.field(default_factory=_Spec)
    status: _Status = msgspec.field(default_factory=_Status)

    @property
    def storage_class(self) -> str:
        old = self.metadata.annotations.storage_class
        return self.spec.storage_class_name if old is None else old

    @property
    def size(self) -> Decimal:
        return value_of(self.spec.capacity.storage or self.spec.resources.requests.storage) or Decimal(0)


def difference(claim: Storage, volumes: Sequence[Storage]) -> str:
    """Gives one sentence, or nothing if a volume fits or none is near. `volumes` must be all of the cluster's."""
    if wanted := claim.spec.volume_name:
        named = next((volume for volume in volumes if volume.metadata.name == wanted), None)
        if not named:
            return f"The claim names the PersistentVolume {wanted}, which does not exist."
        found = [*_obstacle(claim, named), *_mismatches(claim, named)]
        return _sentence(f"The PersistentVolume that the claim names, {wanted},", found)
    if not volumes:
        return "The cluster has no PersistentVolume."

    near = []
    for volume in volumes:
        obstacle, mismatches = list(_obstacle(claim, volume)), list(_mismatches(claim, volume))
        if not (obstacle or mismatches):
            return ""
        # Most volumes of a cluster are in use, so one of those is near only if all else fits.
        if len(mismatches) <= (0 if obstacle else _MAX_DIFFERENCES):
            is_bound = volume.status.phase == "Bound"
            is_elsewhere = bool(volume.spec.claim_ref and volume.spec.claim_ref.namespace != claim.metadata.namespace)
            found = obstacle + mismatches
            rank = len(found), is_bound, is_elsewhere, volume.storage_class != claim.storage_class
            near.append((rank, abs(volume.size - claim.size), volume.metadata.name, found))
    if not near:
        return ""
    _, _, name, found = min(near)
    return _sentence(f"The nearest PersistentVolume, {name},", found)


def _sentence(subject: str, differences: list[str]) -> str:
    return f"{subject} {'; it also '.join(differences)}." if differences else ""


def _obstacle(claim: Storage, volume: Storage) -> Iterator[str]:
    """Yields why the volume is not free, if it is not."""
    holder, ours = volume.spec.claim_ref, claim.metadata
    if volume.status.phase in ("Released", "Failed"):
        yield f"is {volume.status.phase}, and still refers to a claim that was deleted"
    elif holder and not _is_reserved_for(claim, volume):
        state = "already bound to" if volume.status.phase == "Bound" else "reserved for"
        if holder.namespace != ours.namespace:
            yield f"is {state} a claim in another namespace"
        else:
            yield f"is {state} " + (
                "an earlier claim of this name" if holder.name == ours.name else f"the claim {holder.name}"
            )
    elif volume.metadata.deletion_timestamp:
        yield "is being deleted"


def _is_reserved_for(claim: Storage, volume: Storage) -> bool:
    holder, ours = volume.spec.claim_ref, claim.metadata
    return bool(
        holder and (holder.namespace, holder.name) == (ours.namespace, ours.name) and holder.uid in ("", ours.uid)
    )


def _mismatches(claim: Storage, volume: Storage) -> Iterator[str]:
    asked, offered = claim.spec, volume.spec
    # Kubernetes binds a volume that is reserved for the claim whatever its class and its labels are.
    is_reserved = _is_reserved_for(claim, volume) and not asked.volume_name
    if volume.storage_class != claim.storage_class and not is_reserved:
        has = f"the storage class {volume.storage_class}" if volume.storage_class else "no storage class"
        yield f"has {has}, and the claim asks for {claim.storage_class or 'none'}"
    if volume.size < claim.size:
        yield f"has a capacity of {offered.capacity.storage}, and the claim asks for {asked.resources.requests.storage}"
    if lacking := [mode for mode in asked.access_modes if mode not in offered.access_modes]:
        has = f"access mode{'s' * (len(offered.access_modes) > 1)} {' and '.join(offered.access_modes)}"
        yield f"has the {has}, and the claim asks for {' and '.join(lacking)}"
    if offered.volume_mode != asked.volume_mode:
        yield f"has the volume mode {offered.volume_mode}, and the claim asks for {asked.volume_mode}"
    selector = None if asked.volume_name or is_reserved else asked.selector
    if selector and (unmet := selector.unmet_by(volume.metadata.labels)):
        yield f"has labels that do not match the claim's selector {unmet}"
