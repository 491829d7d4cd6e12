"""The user's signatures, and the built-in ones, which are written in the same format."""

import re
from pathlib import Path

import pytest

from statusflow import custom_rules
from statusflow.ingest.logs import signatures
from statusflow.ingest.logs.signatures import built_in, summarize
from tests.custom_rules.support import HEALTHY
from tests.support.programs import ROOT, statusflow

MANUAL = (ROOT / "docs/reference/rules.md").read_text()
ENTRY = """\
  - name: SeatsTaken
    fault: workload
    hint: Wait for a seat.
    patterns: [no free seat]
    examples: ["OSError: no free seat"]
"""
FILE = f"signatures:\n{ENTRY}"

MISTAKES = {
    "fault": (FILE.replace("workload", "user"), "3: `fault` must be workload or infrastructure, not `user`"),
    "name": (FILE.replace("SeatsTaken", "seats taken"), "2: `name` must be in CamelCase"),
    "field": (FILE.replace("patterns", "pattern"), "5: no such field: `pattern`. Did you mean `patterns`?"),
    "no hint": (FILE.replace("    hint: Wait for a seat.\n", ""), "2: the signature has no `hint`"),
    "empty hint": (FILE.replace("Wait for a seat.", ""), "4: `hint` must be a sentence"),
    "no list": (FILE.replace("[no free seat]", "no free seat"), "5: `patterns` must be a list"),
    "colon": (FILE.replace("[no free", "[OSError: no free"), "5: expected text, not a list or a mapping: put the text"),
    "expression": (FILE.replace("[no free seat]", "['no .* seat']"), "5: a pattern is no regular expression, so `.*`"),
    "nested repeats": (FILE.replace("[no free seat]", "['(a+)+b']"), "5: a pattern is no regular expression"),
    "matches all": (FILE.replace("[no free seat]", "['*']"), "5: a pattern must have 4 to 300 characters"),
    "flag": (f"{FILE}    followsPeer: maybe", "7: `followsPeer` must be true or false"),
    "Node": (f"{FILE}    blamesNode: true", "7: `blamesNode` needs the fault infrastructure"),
    "example": (FILE.replace("OSError: no free", "OSError: no"), "6: no pattern of SeatsTaken matches this example"),
    "warning": (FILE.replace("OSError:", "WARNING:"), "6: what SeatsTaken matches here is a warning"),
    "hidden": (FILE + ENTRY.replace("SeatsTaken", "Full"), "11: SeatsTaken, at "),
    "twice": (FILE + ENTRY.replace("Wait", "Ask"), "7: there is already a different signature SeatsTaken, at "),
    "misspelt list": (FILE.replace("signatures", "signature"), "1: no such field: `signature`. Did you mean"),
    "bare list": (ENTRY, "1: a signature must be an item of a list called `signatures`"),
    "no mapping": ("signatures: [no free seat]", "1: a signature must be a mapping"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_has_its_file_and_line(folder, name):
    text, expected = MISTAKES[name]
    path = folder.write("s.yaml", text.encode())
    (mistake,) = custom_rules.find([str(path)]).mistakes
    assert str(mistake).startswith(f"{path}:{expected}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_they_reach_the_rules_with_or_without_scripts(folder, encoding):
    for name in ("a.yaml", "copy/a.yml"):
        folder.write(name, FILE.replace("\n", "\r\n").encode(encoding))
    (own,) = folder.load().signatures
    assert summarize("ValueError: No free seat", [own]).hint == "Wait for a seat."
    assert folder.lua(HEALTHY).load().signatures == (own,)


def test_the_built_in_ones_pass_the_same_checks_and_each_example_gives_its_own():
    found = custom_rules.find([str(Path(signatures.__file__).with_suffix(".yaml"))])
    assert not found.mistakes
    assert tuple(each.signature for each in found.signatures) == built_in()
    assert all(each.source for each in built_in())


@pytest.mark.process
def test_the_manuals_example(folder):
    section = MANUAL.partition("## Signatures for logs")[2]
    text, command, printed = re.findall(r"^```\w+\n(.*?)^```", section, re.MULTILINE | re.DOTALL)[:3]
    folder.write("license.yaml", text)
    # Longer than what is read of it, and as PowerShell saves it.
    log = ("solving\n" * 20_000 + printed.partition("Line:")[2].strip()).encode("utf-16")

    done = statusflow(*command.partition("| statusflow")[2].split(), input=log, cwd=folder.path)
    assert done.stdout == printed
    assert "LicenseExpired infrastructure license.yaml:2" in " ".join(
        statusflow("rules", "check", "license.yaml", cwd=folder.path).stdout.split()
    )


@pytest.mark.process
def test_check_says_when_a_log_is_missing_or_has_no_error(tmp_path):
    missing = statusflow("rules", "check", "--log", tmp_path / "gone.log", check=False)
    assert (missing.returncode, "gone.log: No such file" in missing.stderr) == (2, True)
    quiet = statusflow("rules", "check", "--log", ROOT / "tests/data/logs/uvicorn-stopped.log")
    assert quiet.stdout.startswith("The log does not end in an error. A signature can still match its last line")


def test_patterns_see_more_than_the_line_that_is_shown_without_them():
    own = [signatures.Signature("SeatsTaken", patterns=("no free seat",))]
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    run()\n'
    link = "The above exception was the direct cause of the following exception:"
    chained = f"{trace}KeyError: 'seat'\n\n{link}\n\n{trace}OSError: no free seat\n"
    assert [summarize(chained, each).line for each in ([], own)] == ["KeyError: 'seat'", "OSError: no free seat"]
    assert [summarize("no free seat\n", each).line for each in ([], own)] == ["", "no free seat"]
    assert not summarize("INFO no free seat\n", own).line
