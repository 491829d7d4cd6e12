"""The one join that needs a second hop: a Cloudpods server's row passes what it gathers on to its llm's row."""

from statusflow.engine import expiry, formats
from statusflow.engine.facts import Child, Fact, Revision, ServerFact
from statusflow.engine.family import Anchor, Arrival
from statusflow.engine.outputs import Outputs
from statusflow.engine.row import Row, Topic
from statusflow.resolvers.llm import cloudpods

# Cloudpods gives a server one llm. The cap only bounds what wrong input can cost.
MAX_LINKS = 16

_LINKED = Anchor("", None)


def step(row: Row, fact: ServerFact, offset: int, outputs: Outputs) -> bool:
    if llm := fact.root:
        held = row.links.get(llm.resource.uid)
        if held and not llm.revision.supersedes(held.revision):
            return False
        row.links[llm.resource.uid] = llm
        if len(row.links) > MAX_LINKS:
            del row.links[next(iter(row.links))]
        received, recipients = llm.revision.received, [llm]
        if llm.revision.deleted:
            row.may_expire(received)
        row.move_anchor(_LINKED if any(not link.revision.deleted for link in row.links.values()) else None)
    elif fact.child and row.family.accept(fact.child) is not Arrival.STALE:
        expiry.note_child(row, fact.child)
        received = fact.child.revision.received
        recipients = [link for link in row.links.values() if not link.revision.deleted]
    else:
        return False

    # The offset is the view's version: it grows with every change of this row, and is the same on a replay.
    revision = Revision(offset, False, received, 0, offset, 0)
    view = cloudpods.gather(row.family)
    for llm in recipients:
        child = Child("Server", "", fact.server_id, fact.server_id, None, llm.resource.uid, revision, view)
        outputs.send(Topic.FACTS, llm.resource.row_key(), formats.encode_fact(Fact(fact.time, llm, child)))
    return True
