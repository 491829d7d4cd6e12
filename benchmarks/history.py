"""A history of 5 million events of 30,000 roots over 90 days: how fast it is stored and asked, and how large it is."""

import random
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec

from benchmarks import workload
from benchmarks.harness import say, spread
from benchmarks.workload import Json
from statusflow._util import garbage
from statusflow.engine import local
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Rules
from statusflow.history.contract import MAX_EVENTS, EventQuery, ReportQuery, TimelineQuery
from statusflow.history.ingest.batch import HistoryBatch
from statusflow.history.ingest.from_kafka import RECORDS_AT_ONCE
from statusflow.history.ingest.writing import store
from statusflow.history.reader import StoredHistory
from statusflow.history.storage.database import Database
from statusflow.incidents.policy import IncidentPolicy
from statusflow.ingest.envelopes.decode import decode
from statusflow.model.times import format_time, parse_time
from statusflow.model.wire import encode_json
from statusflow.records.filters import Filter
from statusflow.settings import Settings
from tests.history.postgresql import PostgreSQL

EVENTS, ROOTS, DAY = 5_000_000, 30_000, 86400
START = parse_time(workload.CREATED)
END = START + 90 * DAY
ASKED = 5
"""How often each question is."""


def on_sqlite() -> None:
    with tempfile.TemporaryDirectory(prefix="statusflow-bench-") as folder:
        files = Path(folder).iterdir
        _measure("SQLite", f"{folder}/history.db", lambda _: sum(file.stat().st_size for file in files()))


def on_postgresql() -> None:
    def size(database: Database) -> int:
        with database.reading() as connection:
            return connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar_one()

    with closing(PostgreSQL()) as server:
        _measure("PostgreSQL", server.start().new_database(), size)


def _measure(name: str, place: str, size_of: Callable[[Database], int]) -> None:
    garbage.collect_seldom()  # as every command does
    with closing(Database.open(place, create=True)) as database:
        events, seconds, raw = _events(), [], 0
        while batch := list(islice(events, RECORDS_AT_ONCE)):
            began = time.perf_counter()
            store(database, HistoryBatch(batch))
            seconds.append(time.perf_counter() - began)
            raw += sum(map(len, batch))
        last = seconds[-len(seconds) // 10 :]
        rates = f"{EVENTS / sum(seconds):,.0f}; in the last tenth {len(last) * RECORDS_AT_ONCE / sum(last):,.0f}"
        say(f"{name}: events stored a second: {rates}")
        say(f"{name}: bytes per event: {size_of(database) / EVENTS:,.0f}, for {raw / EVENTS:,.0f} of JSON")
        with database.reading() as connection:
            assert connection.exec_driver_sql("SELECT count(*) FROM statusflow_entries").scalar() == EVENTS
        ask(name, StoredHistory(database, IncidentPolicy.of(Settings())))


def ask(name: str, past: StoredHistory) -> None:
    """Each time of another root, moment or week."""
    chance = random.Random(1)

    def history() -> None:
        found = past.events(EventQuery(name=[f"workload-{chance.randrange(ROOTS)}"], limit=MAX_EVENTS))
        assert len(found.items) >= EVENTS // ROOTS

    def fleet() -> None:
        assert len(past.model_at(chance.uniform(START + DAY, END), Filter()).roots()) == ROOTS

    def report(*, compare: bool = False) -> None:
        since = chance.uniform(START + 8 * DAY, END - 7 * DAY)
        table = past.report(ReportQuery(since=since, until=since + 7 * DAY, compare=compare))
        assert sum(row["roots"] for row in table.rows) > ROOTS * 0.9
        assert bool(table.previous) == compare

    def timeline() -> None:
        since = chance.uniform(START + DAY, END - DAY)
        assert past.timeline(TimelineQuery(since=since, until=since + DAY))["total"] == ROOTS

    questions: dict[str, Callable[[], None]] = {
        "a root's history": history,
        "the fleet": fleet,
        "a week's report": report,
        "the same, with the week before": partial(report, compare=True),
        "a day's lanes": timeline,
    }
    for words, question in questions.items():
        runs = []
        for _ in range(ASKED):
            began = time.perf_counter()
            question()
            runs.append((time.perf_counter() - began) * 1000)
        say(f"{name}: {words}: {spread(runs)} ms")


def _lives() -> list[list[Json]]:
    """What the engine announces of 100 workloads."""
    engine, lives = local.for_replay(Policy(), Rules(), "default"), defaultdict(list)
    for _, event in islice(workload.events(100), 60_000):
        for change in map(msgspec.json.decode, engine.receive(decode(encode_json(event)), START).changes):
            if change["data"]["health"] != "Deleted":
                lives[change["data"]["resource"]["kind"], change["data"]["resource"]["name"]].append(change)
    return list(lives.values())


def _events() -> Iterator[bytes]:
    """Evenly over the time. Each root goes round one of those lives, under a name and a uid of its own."""
    chance, lives, order = random.Random(1), _lives(), list(range(ROOTS))
    uids = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in order]
    first_seen: dict[int, str] = {}
    for number in range(EVENTS):
        turn, place = divmod(number, ROOTS)
        if not place:
            chance.shuffle(order)
        root, now = order[place], format_time(START + (END - START) * number / EVENTS)
        life, name = lives[root % len(lives)], f"workload-{root}"
        model = life[(turn + root) % len(life)]
        data = model["data"] | {
            "resource": model["data"]["resource"] | {"name": name, "uid": uids[root]},
            "first_seen": first_seen.setdefault(root, now),
            **dict.fromkeys(("since", "health_since", "updated"), now),
            **dict.fromkeys(("sequence", "version"), turn + 1),
        }
        subject, id = f"{model['subject'].rpartition('/')[0]}/{name}", f"{chance.getrandbits(128):032x}"
        yield encode_json(model | {"id": id, "subject": subject, "time": now, "data": data})
