"""Lists the roots that fit, worst first."""

from typing import Any

import msgspec

from statusflow.cli import filters as flags
from statusflow.cli.answers import rows
from statusflow.cli.answers.blocks import Answer, JsonLines, Remark, Table
from statusflow.cli.reading import RootReader
from statusflow.kinds.declaration import POD, REPLICA_SET
from statusflow.kinds.names import names_kind
from statusflow.model.health import Health
from statusflow.records.filters import NOT_DELETED, Filter
from statusflow.records.selection import RootSelection

_STATES = {
    **{flag: f"--{flag}" for flag in ("stuck", "flapping", "crashed")},
    **{health.casefold(): f"--health {health}" for health in Health},
}
"""Words that people type in place of a kind, with the flag that they mean."""


def answer(
    reader: RootReader, selection: RootSelection, filters: dict[str, Any], *, everything: bool, as_json: bool = False
) -> Answer:
    selection = reader.with_full_kind(selection)
    checked = flags.query(Filter, **filters | selection.fields())
    wanted = selection.filter().model_copy(update=checked.model_dump(exclude_unset=True))
    roots = wanted.select(reader.model(selection, wanted).roots(), () if everything else NOT_DELETED)
    if as_json:
        yield JsonLines([msgspec.json.format(root.json, indent=-1) for root in roots])
    elif roots:
        if shown := roots if everything else wanted.overview_of(roots):
            now, clusters = reader.now, len({root.cluster for root in shown}) > 1
            cells = [rows.root_cells(root.snapshot(), now, cluster=clusters) for root in shown]
            yield Table(rows.ROOT_HEADINGS, cells, is_summary=True)
        else:
            yield Remark("No workloads were found.")
        yield from rows.hidden(len(roots) - len(shown), "root")
    elif selection.kind and any(names_kind(selection.kind, *kind) for kind in (POD, REPLICA_SET)):
        yield Remark("No root matches. A Pod is reported under its controller, so ask for that or use `why pod/NAME`.")
    elif (word := (selection.kind or "").casefold()) in _STATES:
        yield Remark(f"No root is of the kind {selection.kind}. To ask by state, give {_STATES[word]}.")
    else:
        yield Remark("No root matches." if selection.kind or selection.name or filters else "No roots yet.")
    yield from reader.age(*wanted.cluster, even_if_fresh=not as_json)
