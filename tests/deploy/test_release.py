import shutil
import subprocess
import tarfile
import zipfile

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging import tags

from deploy import release
from statusflow.release import VERSION
from tests.support.programs import ROOT, need

CHART, API, CHANGELOG = f"{release.CHART}/Chart.yaml", "schemas/asyncapi.yaml", "CHANGELOG.md"
AGREEING = {
    CHART: 'version: 1.2.0\nappVersion: "1.2.0"\n',
    API: "info: {version: 1.2.0}\n",
    CHANGELOG: "# Changelog\n\n## 1.2.0\n\n### Upgrade steps\n\n## 1.1.0\n",
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return root


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_the_project_has_one_version():
    # Between releases the changelog may begin with a section for the next one.
    assert [found for found in release.disagreements(ROOT, VERSION) if "must be the first" not in found] == []


@pytest.mark.parametrize("changelog", [AGREEING[CHANGELOG], "\ufeff## 1.2.0\r\n", "## 1.2.0 (2027-01-01)\n"])
def test_files_that_agree_pass(tmp_path, changelog):
    assert release.disagreements(write(tmp_path, AGREEING | {CHANGELOG: changelog}), "1.2.0", "v1.2.0") == []


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        (CHART, "version: 1.1.0\nappVersion: 1.2.0", "has the version 1.1.0, but"),
        (CHART, "version: 1.2.0\nappVersion: 1.2", "has the appVersion 1.2, but"),
        (CHART, "version: 1.2.0", "has no appVersion, but"),
        (API, "info: {version: 1.1.0}", "Run ./dev schemas."),
        (CHANGELOG, "## 1.1.0\nIt prepares for 1.2.0.\n### 1.2.0\n", "has no heading '## 1.2.0'"),
        (CHANGELOG, "## 1.2.01\n## 11.2.0\n", "has no heading '## 1.2.0'"),
        (CHANGELOG, "## Unreleased\n## 1.2.0\n", "has '## Unreleased' above '## 1.2.0'"),
    ],
)
def test_a_file_that_disagrees_is_named(tmp_path, file, text, said):
    [found] = release.disagreements(write(tmp_path, AGREEING | {file: text}), "1.2.0")
    assert found.startswith(file)
    assert said in found


@pytest.mark.parametrize("tag", ["v1.2.1", "1.2.0", ""])
def test_the_tag_must_be_the_version(tmp_path, tag):
    [found] = release.disagreements(write(tmp_path, AGREEING), "1.2.0", tag)
    assert found.endswith("whose tag is v1.2.0.")


@pytest.mark.parametrize("version", ["1.2", "1.2.0-rc.1", "1.2.0rc1", "1.02.0", "1.2.0+local"])
def test_a_version_that_the_tools_would_spell_differently_is_refused(tmp_path, version):
    [found] = release.disagreements(tmp_path, version)
    assert "needs three numbers" in found


@pytest.mark.process
def test_only_what_is_committed_is_released(tmp_path):
    root = write(tmp_path / "clone", {"chart/values.yaml": "committed"})
    git = [need("git"), "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in ("init", "add .", "commit --message=first"):
        subprocess.run([*git, *command.split()], cwd=root, check=True, capture_output=True)

    release.copy_last_commit(write(root, {"chart/kubeconfig": "private"}), tmp_path / "copy")
    assert files_in(tmp_path / "copy") == {"chart/values.yaml"}

    with pytest.raises(SystemExit, match=r"commit these changes first:\n M chart/values\.yaml"):
        release.copy_last_commit(write(root, {"chart/values.yaml": "edited"}), tmp_path / "second")


def test_the_source_package_holds_only_the_package_and_decides_about_cel_where_it_is_built(tmp_path, monkeypatch):
    """The project's own build files, around a package of one module, which is quick to pack."""
    packed = {"pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore", CHANGELOG, "constraints.txt"}
    packed |= {release.SOURCE}
    root = write(tmp_path / "clone", dict.fromkeys([*packed, "kubeconfig", "tests/data/README.md", CHART], ""))
    for name in packed:
        shutil.copy(ROOT / name, root / name)

    def build(builder, source, platform):
        monkeypatch.setattr(tags, "sys_tags", lambda: [tags.Tag("cp312", "cp312", platform)])
        [built] = builder(str(source)).build(directory=str(tmp_path / platform), versions=["standard"])
        return built

    glibc, musl = "manylinux_2_27_x86_64", "musllinux_1_2_x86_64"
    with tarfile.open(build(SdistBuilder, root, glibc)) as archive:
        archive.extractall(tmp_path, filter="data")
    source = tmp_path / f"statusflow-{VERSION}"
    assert files_in(source) == packed | {"PKG-INFO"}

    wheel = build(WheelBuilder, source, glibc)
    release.check_requires_cel(wheel)
    assert "statusflow.__main__:main" in zipfile.Path(wheel, f"{source.name}.dist-info/entry_points.txt").read_text()
    with pytest.raises(SystemExit, match="would run CEL rules nowhere"):
        release.check_requires_cel(build(WheelBuilder, source, musl))
