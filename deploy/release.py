"""Builds the wheel, the source package and the packaged chart into dist/: `./dev release`.

They are built from a copy of the last commit, so that no other file in the checkout can end up in one of them.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

import yaml

from deploy.generate import find_helm
from statusflow.release import VERSION

ROOT = Path(__file__).parents[1]
SOURCE = "streams/statusflow/release.py"
CHART = "deploy/helm/statusflow"
# Python packages, charts and image tags each spell a pre-release differently, and agree only on this form.
_PLAIN_VERSION = re.compile(r"(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}")


def disagreements(root: Path, version: str, tag: str | None = None) -> list[str]:
    """A sentence for each place that should name this version and does not."""
    if not _PLAIN_VERSION.fullmatch(version):
        return [f"{SOURCE} has the version {version}, but a release needs three numbers, such as 1.2.0."]

    chart = yaml.safe_load((root / CHART / "Chart.yaml").read_bytes())
    api = yaml.safe_load((root / "schemas/asyncapi.yaml").read_bytes())
    copies = [
        (f"{CHART}/Chart.yaml", "version", chart.get("version"), "Change it there."),
        (f"{CHART}/Chart.yaml", "appVersion", chart.get("appVersion"), "Change it there."),
        ("schemas/asyncapi.yaml", "version", api["info"]["version"], "Run ./dev schemas."),
    ]
    found = [
        f"{file} has {f'the {field} {value}' if value else f'no {field}'}, but {SOURCE} has {version}. {remedy}"
        for file, field, value, remedy in copies
        if value != version
    ]

    headings = re.findall(r"^## +(\S+)", (root / "CHANGELOG.md").read_text(encoding="utf-8-sig"), re.MULTILINE)
    if version not in headings:
        found.append(f"CHANGELOG.md has no heading '## {version}'. Add it, and say under it what changed.")
    elif headings[0] != version:
        found.append(f"CHANGELOG.md has '## {headings[0]}' above '## {version}', which must be the first section.")

    if tag is not None and tag != f"v{version}":
        found.append(f"The tag is {tag}, but {SOURCE} has {version}, whose tag is v{version}.")
    return found


def copy_last_commit(root: Path, folder: Path) -> None:
    if changed := _run("git", "status", "--short", "--untracked-files=no", cwd=root):
        raise SystemExit(f"A release is built from the last commit, so commit these changes first:\n{changed.rstrip()}")
    _run("git", "checkout-index", "--all", f"--prefix={folder}/", cwd=root)


def check_requires_cel(wheel: Path) -> None:
    """hatch_build.py leaves CEL out where it cannot be installed, but a release is for other systems too."""
    [info] = (path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
    if not any(name.startswith("cel-expr-python") for name in metadata.PathDistribution(info).requires or ()):
        raise SystemExit(
            "This Python cannot install cel-expr-python, so the wheel that it builds would run CEL rules nowhere. "
            "Build the release on a system where docs/start/install.md says that they work."
        )


def _run(*command: str | Path, cwd: Path) -> str:
    """Gives the output, and shows it only if the command fails."""
    if not shutil.which(command[0]):
        raise SystemExit(f"This task needs {command[0]}, which is not on the PATH.")
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"`{' '.join(map(str, command))}` failed:\n{done.stdout}{done.stderr}".rstrip())
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev release", description=__doc__)
    parser.add_argument("--tag", help="a git tag, which must be the version with a v before it")
    if found := disagreements(ROOT, VERSION, parser.parse_args().tag):
        raise SystemExit("\n".join(found))
    helm = find_helm()
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(folder, "source"), Path(folder, "built")
        copy_last_commit(ROOT, source)
        _run(helm, "package", CHART, "--destination", built, cwd=source)
        # This builds the wheel from the source package, which shows that the source package is whole. It runs without
        # isolation so that hatchling has the version in constraints.txt.
        _run(sys.executable, "-m", "build", "--no-isolation", "--outdir", built, cwd=source)
        check_requires_cel(built / f"statusflow-{VERSION}-py3-none-any.whl")
        shutil.copytree(built, ROOT / "dist", dirs_exist_ok=True)
        for file in sorted(built.iterdir()):
            print(Path("dist", file.name))


if __name__ == "__main__":
    main()
