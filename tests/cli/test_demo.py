import json
import re
import signal
import subprocess
import sys
import zipfile

import psutil
import pytest

from tests.support.programs import ROOT, Process, has_ended, http_get, statusflow, wait_for

TOLD = (
    "Insufficient nvidia.com/gpu",
    "OOMKilled",
    "CanaryStarted",
    "ImagePullBackOff",
    "start_fail",
    "TaskResourceFailed",
)
ANSWERS = (
    r"speech/transcriber .*transcriber:1\.4 -> .*1\.5",
    r"speech/transcriber .*Degraded.*Its log shows MissingModule \(ModuleNotFoundError\)",
    r"Node gpu-4 .*Healthy -> Degraded .*GpuProblem",
    r"nlp/pretrain .*-> Failed .*Pod pretrain-worker-7 .*Node gpu-4 has .*GpuProblem.*uncorrectable ECC error",
    r"TFJob ads/clicks .*Degraded.*NodeNotReady.*gpu-2",
    r"Deployment vision/detector .*Degraded.*NodeNotReady.*gpu-2",
    r"StatefulSet search/vectors .*Degraded.*NodeNotReady.*gpu-2",
)


def untold(output):
    return [pattern for pattern in (*TOLD, *ANSWERS) if not re.search(pattern, output)]


def test_the_story_flows_through_kafka_and_ctrl_c_leaves_no_process(kafka, tmp_path):
    demo = Process(tmp_path, "demo", env={"STATUSFLOW_PREFIX": "meant for another cluster"})
    try:
        demo.wait_until(lambda: demo.stderr.count("Try: ") == 4, "the end of the story")
        family = psutil.Process(demo.popen.pid).children(recursive=True)
        assert "java" in [process.name() for process in family]
        assert http_get(demo.url)[0] == 200
        report, rank, image, node = (
            statusflow(*hint.split()).stdout for hint in re.findall("Try: statusflow (.*)", demo.stderr)
        )
        assert re.search(r"nlp .*ContainerFailed \(infra\)", report)
        week = json.loads(http_get(f"{demo.url}/api/v1/timeline?since=8d")[1])
        assert week["coverage"]["gaps"] == []
        [embedder] = [lane for lane in week["lanes"] if lane["name"] == "embedder"]
        assert [stay["health"] for stay in embedder["stays"]] == ["Healthy", "Degraded"] * 3 + ["Healthy"]
        assert rank.index("pretrain-worker-7") < rank.index("pretrain-worker-0")
        assert "describe node gpu-4" in rank
        assert re.search(r"Change: +Degraded .* after image .*transcriber:1\.4", image)
        assert "Install the package in the image" in image
        found = statusflow("get", "-q", "GpuEccError", "-b", re.search(r" -b (\S+)", demo.stderr)[1]).stdout
        assert re.findall(r"\w+/\w+", found) == ["nlp/pretrain"]
        assert set(re.findall(r"\w+/\w+", node)) == {"ads/clicks", "vision/detector", "search/vectors"}
    finally:
        code = demo.stop(signal.SIGINT)

    assert code == 0
    wait_for(lambda: all(map(has_ended, family)), "its processes to end")
    assert untold(demo.stdout) == []
    assert "Traceback" not in demo.stderr


@pytest.mark.process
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
    assert untold(done.stdout) == []


def test_a_broker_that_is_killed_takes_its_java_along(kafka, tmp_path):
    broker = Process(tmp_path, "broker", "--port", 0, "--dir", tmp_path / "data")
    broker.wait_until(lambda: "is ready" in broker.stderr, "Kafka")
    family = psutil.Process(broker.popen.pid).children(recursive=True)
    assert "java" in [process.name() for process in family]

    broker.kill()

    wait_for(lambda: all(map(has_ended, family)), "Java to end")
