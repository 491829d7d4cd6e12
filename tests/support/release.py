"""Earlier releases, taken from git, to run beside today's code."""

import compileall
import shutil
import subprocess
import tarfile

from tests.support.programs import ROOT, missing, need

COMMITS = {"0.1": "14c6bc4", "0.2": "1b866b2"}
LATEST = "0.2"


def is_in_history(version):
    command = ["git", "cat-file", "-e", COMMITS[version]]
    return bool(shutil.which("git")) and not subprocess.run(command, cwd=ROOT, capture_output=True).returncode


def unpack(folder, version):
    """Gives the variables under which Python imports that release as `statusflow`."""
    archive, commit = folder / "release.tar", COMMITS[version]
    if subprocess.run([need("git"), "archive", "-o", archive, commit, "streams"], cwd=ROOT).returncode:
        missing(f"the commit {commit}; a shallow clone needs `git fetch --unshallow`")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    compileall.compile_dir(folder / "streams", quiet=2)  # or, under PYTHONDONTWRITEBYTECODE, each start would
    return {"PYTHONPATH": str(folder / "streams")}


_LATER_FIELDS = frozenset(
    {
        "available",
        "health_since",
        "causes_total",
        "chain",
        "generation",
        "observed_generation",
        "last_change",
        "gpus",
        "episode",
        "unlisted_causes",
        "recent_crash",
    }
)
_LATER_CAUSE_FIELDS = frozenset(
    {"node", "time", "exit_code", "code", "subject", "revision", "log", "gone"}
    | {"signature", "exception", "fault", "hint", "change"}
)


def as_released(data):
    """A record, or an event's data, without the fields that have been added since."""

    def without(fields, value):
        return {name: one for name, one in value.items() if name not in fields}

    found = without(_LATER_FIELDS, data) | {
        "resource": without({"part_of", "generate_name", "muting"}, data["resource"])
    }
    if "causes" in data:
        found["causes"] = [without(_LATER_CAUSE_FIELDS, cause) for cause in data["causes"]]
    if "history" in data:
        found["history"] = [without({"cause", "crash"}, entry) for entry in data["history"]]
    return found


def across_releases(data):
    """What all releases must agree on.

    Today a record is also written when only a later field changes, a root's own words count as a cause, and a
    StatefulSet tells its revision.
    """
    if "causes" in data:
        data = data | {"causes": [cause for cause in data["causes"] if cause.get("code") != "OwnStatus"]}
    if data.get("resource", {}).get("kind") == "StatefulSet" and "details" in data:
        data = data | {"details": {name: value for name, value in data["details"].items() if name != "revision"}}
    return {name: value for name, value in as_released(data).items() if name not in ("version", "updated")}
