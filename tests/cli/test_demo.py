import re
import signal
import subprocess
import sys
import zipfile

import psutil

from tests.support.programs import ROOT, Process, http_get, statusflow

TOLD = (
    "Insufficient nvidia.com/gpu",
    "OOMKilled",
    "CanaryStarted",
    "ImagePullBackOff",
    "start_fail",
    "TaskResourceFailed",
)


def test_the_story_flows_through_kafka_and_ctrl_c_leaves_no_process(kafka, tmp_path):
    demo = Process(tmp_path, "demo", env={"STATUSFLOW_PREFIX": "meant for another cluster"})
    try:
        demo.wait_until(lambda: "The story is over" in demo.stderr, "the end of the story")
        family = psutil.Process(demo.popen.pid).children(recursive=True)
        assert "java" in [process.name() for process in family]
        assert http_get(demo.url)[0] == 200
        assert "OOMKilled" in statusflow(*re.search(r"statusflow (why .*)", demo.stderr)[1].split()).stdout
    finally:
        code = demo.stop(signal.SIGINT)

    assert (code, [process for process in family if process.is_running()]) == (0, [])
    assert all(word in demo.stdout for word in TOLD)
    assert "Traceback" not in demo.stderr


def test_from_a_wheel_and_without_java_the_story_runs_in_process(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        packed = set(wheel.namelist())
    source = (path for path in (ROOT / "streams/statusflow").rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert {str(path.relative_to(ROOT / "streams")) for path in source} <= packed

    done = statusflow(
        "demo", "--once", env={"PATH": "", "JAVA_HOME": "", "PYTHONPATH": str(tmp_path / "site")}, cwd=tmp_path
    )

    assert "needs Java" in done.stderr.splitlines()[0]
    assert all(word in done.stdout for word in TOLD)
