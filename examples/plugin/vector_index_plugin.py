"""A VectorIndex's status. Unlike a script, a plugin can remember: this one tells a rebuild from a first build."""

from statusflow.plugin import Context, Fields, Health, Plugin, Reader, Resolver, Verdict, WatchEvent


class Status(Fields):
    phase: str = ""
    vectors: int = 0
    error: str = ""


read_status = Reader(Status)


def read(event: WatchEvent) -> Status:
    return read_status(event.status)


def resolve(status: Status, context: Context[bool]) -> Verdict:
    details = {"vectors": status.vectors}
    if status.phase == "Serving":
        context.memory = True
        return Verdict("Serving", Health.HEALTHY, "Serving", details=details)
    if status.phase == "Corrupt":
        return Verdict("Corrupt", Health.DEGRADED, "Corrupt", status.error, details)
    return Verdict("Rebuilding" if context.memory else "Building", Health.PROGRESSING, "Indexing", details=details)


PLUGIN = Plugin(
    kinds=[("example.com", "VectorIndex")],
    resolver=Resolver("vector-index", Status, read, resolve, memory=bool),
    pod_label="example.com/index",
)
