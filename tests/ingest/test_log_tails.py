"""A log inside an object is cut to the one line that tells."""

import subprocess
import sys

import pytest

from statusflow.ingest.masking.log_tails import MAX_LINE_LENGTH, telling_line, without_log
from statusflow.ingest.masking.redaction import redacted

NOISE = "2026-03-02 09:00:01 INFO connecting as app with swordfish\n2026-03-02 09:00:02 INFO epoch 1\n"


def traceback_of(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr


@pytest.mark.process
@pytest.mark.parametrize(
    ("program", "line"),
    [
        ("import soundfile_", "ModuleNotFoundError: No module named 'soundfile_'"),
        ("raise RuntimeError('CUDA error: ECC\\nCompile with DSA to see more.')", "RuntimeError: CUDA error: ECC"),
        ("try: 1 / 0\nexcept Exception as e: raise KeyError('rate') from e", "ZeroDivisionError: division by zero"),
        ("class Gated(Exception): pass\nraise Gated('ask for access')", "Gated: ask for access"),
        ("assert False", "AssertionError"),
    ],
)
def test_of_a_real_python_traceback_the_exception_is_kept(program, line):
    assert without_log(NOISE + traceback_of(program)) == line


@pytest.mark.parametrize(
    ("log", "line"),
    [
        (
            "org.apache.spark.SparkException: Job aborted\n\tat a.B.run(B.scala:10)\n"
            "Caused by: java.io.FileNotFoundException: /data/x\n\tat c.D.open(D.java:7)\n\t... 9 more",
            "java.io.FileNotFoundException: /data/x",
        ),
        ("panic: nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/app/main.go:9 +0x1d", "panic: nil map"),
        ("SyntaxError: bad\n    at load (vm.js:80:7)\nnpm ERR! Exit status 1", "SyntaxError: bad"),
        (f"{NOISE}\x1b[31mfatal: no space left\x1b[0m\nshutting down\n-----", "fatal: no space left"),
        ('[rank1]:   File "t.py", line 3\n[rank1]:     step()\n[rank1]: OSError: disk\nbye', "OSError: disk"),
        (f"{NOISE}10%\r20%\r", "20%"),
    ],
)
def test_of_other_logs(log, line):
    assert redacted(log) == line


@pytest.mark.parametrize(
    ("before", "kept"),
    [
        (
            "Job entrypoint command failed with exit code 1, last available logs (truncated to 20,000 chars):\n",
            "Job entrypoint command failed with exit code 1: ",
        ),
        ('Revision "a-00001" failed with message: Container failed with: ',) * 2,
        ("Liveness probe failed: ",) * 2,
    ],
)
def test_the_words_that_introduce_a_log_stay(before, kept):
    assert without_log(f"{before}using swordfish\ncannot open /data\nbye\n") == f"{kept}cannot open /data"


def test_a_message_of_several_lines_is_no_log_unless_it_is_a_containers_last_words():
    message = "2 errors occurred:\n\t* admission webhook denied the request\n\t* quota exceeded"
    status = {"conditions": [{"message": message}], "terminated": {"message": "using swordfish\nbye\n"}}

    assert redacted(status) == status | {"terminated": {"message": "bye"}}


def test_a_private_key_is_masked_before_a_line_of_it_could_be_chosen():
    log = "loading\n-----BEGIN EC " + "PRIVATE KEY-----\nMHcCAQEEIBz\nfail+Wq9A"
    assert "Wq9A" not in redacted({"terminated": {"message": log}})["terminated"]["message"]


def test_a_long_line_is_cut():
    assert len(telling_line("a\n" + "ValueError: " + "x " * 10_000)) <= MAX_LINE_LENGTH
