"""Release 0.1, taken from git, to run beside today's code."""

import shutil
import subprocess
import tarfile

from tests.support.programs import ROOT, missing, need

COMMIT = "14c6bc4"


def is_in_history():
    command = ["git", "cat-file", "-e", COMMIT]
    return bool(shutil.which("git")) and not subprocess.run(command, cwd=ROOT, capture_output=True).returncode


def unpack(folder):
    """Gives the variables under which Python imports that release as `statusflow`."""
    archive = folder / "release.tar"
    if subprocess.run([need("git"), "archive", "-o", archive, COMMIT, "streams"], cwd=ROOT).returncode:
        missing(f"the commit {COMMIT}; a shallow clone needs `git fetch --unshallow`")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return {"PYTHONPATH": str(folder / "streams")}
