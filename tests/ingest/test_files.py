"""Files as people and their tools write them."""

import gzip
import json
import resource
import subprocess

import pytest
import yaml

from statusflow.collector.files import documents, reading
from statusflow.ingest.events import Rejected
from tests.support.objects import deployment, event
from tests.support.programs import STATUSFLOW, environment, statusflow

EVENTS = [deployment(name, annotations={"note": 'a "}" \u0085 {'}) for name in ("a", "b", "c")]
LINES = [json.dumps(event, ensure_ascii=False) for event in EVENTS]
JSONL = "\n".join(LINES) + "\n"
INDENTED = "\n".join(json.dumps(event, indent=2) for event in EVENTS)
YAML = yaml.safe_dump_all(EVENTS)


def read(tmp_path, content):
    """(line, name or reason) for each item."""
    path = tmp_path / "input"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    found = [(document.line, item) for document in reading.read([str(path)]) for item in document.items]
    return [(line, item.reason if isinstance(item, Rejected) else item.metadata.name) for line, item in found]


FORMS = {
    "json lines": JSONL,
    "no final line end": JSONL.rstrip(),
    "crlf": JSONL.replace("\n", "\r\n"),
    "cr": JSONL.replace("\n", "\r"),
    "blank lines": "\n \n" + JSONL.replace("\n", "\n\n"),
    "bom": JSONL.encode("utf-8-sig"),
    "joined files with boms": b"".join((line + "\n").encode("utf-8-sig") for line in LINES),
    "powershell": JSONL.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": JSONL.encode("utf-16-be"),
    "gzip": gzip.compress(JSONL.encode()),
    "gzip of utf-16": gzip.compress(INDENTED.encode("utf-16")),
    "one line": "".join(LINES),
    "indented": INDENTED,
    "not indented": "\n".join(json.dumps(event, indent=0) for event in EVENTS),
    "array": json.dumps(EVENTS, indent=2),
    "array of lines": "[\n" + ",\n".join(LINES) + "\n]",
    "list of lines": '{"apiVersion": "v1", "kind": "List", "items": [\n'
    + ",\n".join(json.dumps(event["object"]) for event in EVENTS)
    + "\n]}",
    "yaml": YAML,
    "yaml with comments and crlf": ("# saved\n---\n" + YAML + "...\n").replace("\n", "\r\n"),
    "yaml in flow style": "".join(f"---\n{json.dumps(event, indent=2)}\n" for event in EVENTS),
    "yaml with keys that look like other types": YAML.replace("type:", "on: 1\n~: 2\n2026-01-01: 3\ntype:"),
    "yaml sequence": yaml.safe_dump(EVENTS),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_events(tmp_path, form):
    assert [name for _, name in read(tmp_path, FORMS[form])] == ["a", "b", "c"]


@pytest.mark.slow
def test_a_line_cut_anywhere_costs_that_line_only(tmp_path):
    for cut in range(1, len(LINES[1])):
        for piece in (LINES[1][:cut], LINES[1][cut:]):
            found = read(tmp_path, "\n".join([LINES[0], piece, LINES[2]]))
            assert [entry for entry in found if entry[0] != 2] == [(1, "a"), (3, "c")], piece
            assert len(found) > 2, piece


@pytest.mark.parametrize("junk", ["error: the server is busy", "Warning: v1 is deprecated", '3, "ready": true}}', "[{"])
def test_a_broken_first_line_does_not_hide_the_rest(tmp_path, junk):
    found = read(tmp_path, f"{junk}\n{JSONL}")
    assert found[0][0] == 1
    assert found[1:] == [(2, "a"), (3, "b"), (4, "c")]


def test_kubectls_warning_does_not_hide_an_indented_document(tmp_path):
    found = read(tmp_path, f"Warning: v1 Endpoints is deprecated\n{INDENTED}")
    assert (found[0][0], [name for _, name in found[1:]]) == (1, ["a", "b", "c"])


def test_a_cut_off_indented_document_costs_only_itself(tmp_path):
    found = read(tmp_path, INDENTED[:200] + "\n" + INDENTED)
    assert [name for _, name in found] == ["Malformed", "a", "b", "c"]


def test_a_mistake_in_an_indented_document_names_its_own_line(tmp_path):
    assert read(tmp_path, INDENTED.replace('"apps/v1"', "apps/v1", 1))[0] == (4, "Malformed")


@pytest.mark.process
def test_yaml_that_was_appended_without_a_separator_is_not_cut_to_its_last_part(tmp_path):
    (tmp_path / "two.yaml").write_text("".join(yaml.safe_dump(event["object"]) for event in EVENTS[:2]))
    done = statusflow("replay", tmp_path / "two.yaml", check=False)
    assert (done.returncode, "2 YAML documents run together" in done.stderr) == (1, True)


def test_a_broken_yaml_document_costs_only_itself_and_names_its_line(tmp_path):
    found = read(tmp_path, "a: 1\nb: c: d\n---\n" + YAML)
    assert found[0] == (2, "Malformed")
    assert [name for _, name in found[1:]] == ["a", "b", "c"]


@pytest.mark.parametrize(("encoding", "damage"), [("utf-8", b"\xe9"), ("utf-16-le", b"\x00\xd8")])
@pytest.mark.parametrize("text", [JSONL, INDENTED, YAML], ids=["lines", "indented", "yaml"])
def test_what_is_no_text_costs_its_document_and_names_its_line(tmp_path, text, encoding, damage):
    at = text.index("note", text.index("note") + 1)
    found = read(tmp_path, text[:at].encode(encoding) + damage + text[at:].encode(encoding))
    assert [name for _, name in found] == ["a", "Malformed", "c"]
    assert found[1][0] == text[:at].count("\n") + 1


@pytest.mark.slow
def test_line_numbers_hold_wherever_a_read_ends_between_cr_and_lf(tmp_path):
    for start in ("", " "):
        assert read(tmp_path, start + "\r\n" * 300_000 + LINES[0]) == [(300_001, "a")]


def test_cut_off_gzip_keeps_what_came_before(tmp_path):
    found = read(tmp_path, gzip.compress(JSONL.encode())[:-6])
    assert [name for _, name in found] == ["a", "b", "c", "Malformed"]


def test_a_six_megabyte_line_is_read(tmp_path):
    big = json.dumps(event("v1", "Pod", "big", annotations={"x": "<" * 10**6})).replace("<", "\\u003c")
    assert read(tmp_path, big) == [(1, "big")]


def alias_bomb(first, rest):
    return (
        "\n".join([f"a0: &a0 {first}", *(f"a{n}: &a{n} {rest.replace('X', f'*a{n - 1}')}" for n in range(1, 40))])
        + "\n---\n"
    )


HOSTILE = {
    "alias expansion": (lambda: [alias_bomb("[x, x]", "[X, X, X]").encode()], "aliases expand"),
    "merge expansion": (lambda: [alias_bomb("{k: v}", "{<<: [X, X, X]}").encode()], "aliases expand"),
    "recursive alias": (lambda: [b"a: &a [*a]\n---\n"], "contains it"),
    "deep yaml": (lambda: [b"a: " + b"[" * 10**6 + b"\n---\n"], "nested"),
    "deep json": (lambda: [b'{"a":' * 10**6 + b"1" + b"}" * 10**6 + b"\n"], "nested"),
    "endless line": (lambda: [*[b"x" * 2**20] * (5 * documents.MAX_DOCUMENT_BYTES >> 20), b"\n"], "larger than"),
}


@pytest.mark.process
@pytest.mark.parametrize("attack", HOSTILE)
def test_what_passes_a_limit_is_refused_under_a_cap_on_memory_and_cpu(attack):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    chunks, mention = HOSTILE[attack]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*STATUSFLOW, "replay", "-", "-o", "changes"], preexec_fn=cap, env=environment(), **pipes
    ) as process:
        process.stdin.writelines(chunks())
        out, err = process.communicate(LINES[0].encode())

    assert process.returncode == 1
    assert mention in err.decode()
    assert len(err.splitlines()) == 1
    assert json.loads(out)["data"]["resource"]["name"] == "a"


@pytest.mark.process
def test_a_pipe_is_answered_as_events_arrive():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*STATUSFLOW, "replay", "-", "-o", "changes"], env=environment(), **pipes) as process:
        for sent in EVENTS:
            process.stdin.write(json.dumps(sent["object"], indent=4).encode() + b"\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["data"]["resource"]["uid"] == sent["object"]["metadata"]["uid"]
        process.stdin.close()


@pytest.mark.process
def test_replay_names_file_line_and_cause_and_goes_on(tmp_path):
    (path := tmp_path / "events.jsonl").write_text(f"{LINES[0]}\n{LINES[1][:50]}\n{LINES[2]}\n")

    done = statusflow("replay", path, "-o", "current", check=False)

    assert (done.returncode, done.stderr) == (1, f"{path}:2: the JSON is cut off\n")
    assert len(done.stdout.split("\n")) == 3
