"""What is found in the logs of real failures."""

import pytest

from statusflow.ingest.logs.signatures import summarize
from statusflow.ingest.masking.redaction import redacted
from tests.support.programs import ROOT

LOGS = ROOT / "tests" / "data" / "logs"
# The signature, the exception, and how the line starts.
EXPECTED = {
    "cpp-terminate": ("", "runtime_error", "runtime_error: the engine file is of another version"),
    "dataloader": ("FileNotFound", "FileNotFoundError", "FileNotFoundError: [Errno 2] No such file or directory: '/d"),
    "go-deadlock": ("", "", "fatal error: all goroutines are asleep - deadlock!"),
    "go-flag": ("BadArguments", "", "flag provided but not defined: -prot"),
    "go-json": ("ConnectionRefused", "", "no feature store: dial tcp 127.0.0.1:29617: connect: connection refused"),
    "go-logfmt": ("PortInUse", "", "ERROR: no listener: listen tcp 127.0.0.1:29618: bind: address already in use"),
    "go-panic": ("", "", "panic: assignment to entry in nil map"),
    "hub-refused": ("CredentialsRefused", "HTTPStatusError", "httpx.HTTPStatusError: Client error '403 Forbidden'"),
    "java-caused-by": ("FileNotFound", "FileNotFoundException", "java.io.FileNotFoundException: /data/vocabulary.txt"),
    "java-heap": ("JavaOutOfMemory", "OutOfMemoryError", "java.lang.OutOfMemoryError: Java heap space"),
    "node-module": ("MissingModule", "Error", "Error: Cannot find module 'onnxruntime-node'"),
    "node-refused": ("ConnectionRefused", "Error", "Error: connect ECONNREFUSED 127.0.0.1:29617"),
    "rust-panic": ("FileNotFound", "", "thread 'main'"),
    "torchrun-alone": ("RendezvousTimeout", "DistStoreError", "torch.distributed.DistStoreError: Timed out after 3"),
    "torchrun-failing-rank": ("", "RuntimeError", "RuntimeError: mat1 and mat2 shapes cannot be multiplied"),
    "torchrun-killed-rank": ("RankKilled", "ChildFailedError", "torch.distributed.elastic.multiprocessing.errors.Ch"),
    "torchrun-missing-module": ("MissingModule", "ModuleNotFoundError", "ModuleNotFoundError: No module named 'flash"),
    "torchrun-port-in-use": ("PortInUse", "DistNetworkError", "torch.distributed.DistNetworkError: The server socket"),
    "torchrun-two-nodes-cause": ("DiskFull", "OSError", "OSError: [Errno 28] No space left on device"),
    "torchrun-two-nodes-peer": ("PeerLost", "RuntimeError", "RuntimeError: [/pytorch/third_party/gloo/"),
    "transformers-architecture": ("UnsupportedModel", "ValueError", "ValueError: The checkpoint you are trying to"),
    "uvicorn-port-in-use": ("PortInUse", "", "[Errno 98] error while attempting to bind on address"),
    "uvicorn-startup": ("FileNotFound", "FileNotFoundError", "FileNotFoundError: [Errno 2] No such file or directory"),
}


def log(name):
    return (LOGS / f"{name}.log").read_text()


def test_each_recording_is_expected():
    assert {file.stem for file in LOGS.glob("*.log")} == {*EXPECTED, "uvicorn-stopped"}


@pytest.mark.parametrize("name", EXPECTED)
def test_the_root_error_is_found(name):
    signature, exception, start = EXPECTED[name]
    found = summarize(log(name))
    assert (found.signature, found.exception, found.line[: len(start)]) == (signature, exception, start)
    assert found.follows_peer == (name in ("torchrun-alone", "torchrun-two-nodes-peer"))


@pytest.mark.parametrize("name", EXPECTED)
def test_the_line_that_an_object_keeps_gives_the_same_signature(name):
    kept = redacted({"terminated": {"message": log(name)}})["terminated"]["message"]
    assert summarize(kept).signature == EXPECTED[name][0]


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("tag", ["[1,3]<stderr>:", "\x1b[36m(Trainer pid=81, ip=10.0.0.7)\x1b[0m ", "[default0]:"])
def test_a_launchers_tag_and_carriage_returns_change_nothing(name, tag):
    assert summarize("".join(f"{tag}{line}\r\n" for line in log(name).splitlines())) == summarize(log(name))


@pytest.mark.parametrize("name", EXPECTED)
def test_an_error_that_work_went_on_after_is_not_offered(name):
    assert summarize(log(name) + "".join(f"step {step} loss 0.5\n" for step in range(4))).line == ""


def test_a_server_that_was_stopped_has_no_error():
    assert summarize(log("uvicorn-stopped")).line == ""


def test_the_later_lines_of_a_message_are_shown_where_they_say_more():
    assert "no tokenizer: Os { code: 2" in summarize(log("rust-panic")).line
    assert "rank : 1 (local_rank: 1) exitcode : -9" in summarize(log("torchrun-killed-rank")).line
