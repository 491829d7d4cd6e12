"""Which error of a log is chosen. These logs are model-written, in the forms that the programs use."""

import json
import subprocess
import sys

import pytest

from statusflow.ingest.logs.signatures import MAX_LINE_LENGTH, Signature, summarize

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.00 GiB."
ECC = "RuntimeError: CUDA error: uncorrectable ECC error encountered"
REFUSED = "ConnectionRefusedError: [Errno 111] Connection refused"
KV_CACHE = "ValueError: No available memory for the cache blocks."
LOST = "RuntimeError: [gloo/transport/tcp/pair.cc:500] Connection closed by peer [10.0.0.7]:4100"
TIMEOUT = "[Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7)"
WATCHDOG = f"""[rank0]:[E302 09:10:00.100000000 ProcessGroupNCCL.cpp:600] {TIMEOUT}
[rank0]:[E302 09:10:00.200000000 ProcessGroupNCCL.cpp:620] [Rank 0] Some NCCL operations have failed or timed out.
terminate called after throwing an instance of 'c10::DistBackendError'
  what():  {TIMEOUT}
Exception raised from checkTimeout at ProcessGroupNCCL.cpp:609 (most recent call first):
frame #0: c10::Error::Error(c10::SourceLocation, std::string) + 0x96 (0x7f00 in libc10.so)
"""


def trace(error, prefix="", function="<module>"):
    lines = ["Traceback (most recent call last):", f'  File "/app/a.py", line 3, in {function}', "    run()"]
    return "".join(f"{prefix}{line}\n" for line in [*lines, *error.split("\n")])


def steps(count):
    return "".join(f"step {step} loss 0.5\n" for step in range(count))


def torchrun(code):
    launcher = f"E0302 09:10:01.000000 7 api.py:900] failed (exitcode: {code}) local_rank: 1 (pid: 9) of binary: py\n"
    summary = f"=====\na.py FAILED\nRoot Cause (first observed failure):\n  exitcode  : {code} (pid: 9)\n====="
    return launcher + trace(f"torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n{summary}")


def vllm(error):
    core, server = "(EngineCore_0 pid=7) ", "(APIServer pid=1) "
    logged = f"{core}ERROR 03-02 09:00:00 [core.py:700] "
    last = "RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}"
    return f"{logged}EngineCore failed to start.\n{trace(error, logged, 'run')}{trace(last, server)}"


def kserve(*messages):
    return "".join(f"2026-03-02 09:00:00.100 1 storage.initializer ERROR [a.py:run():9] {each}\n" for each in messages)


FOUND = {
    "vLLM": (vllm(KV_CACHE), "KvCacheTooSmall", KV_CACHE),
    "vLLM, unknown": (vllm("KeyError: 'rope'"), "", "KeyError: 'rope'"),
    "pydantic": (
        vllm("pydantic_core.ValidationError: 1 error\n  Value error, Model architectures ['A'] are not supported"),
        "UnsupportedModel",
        "pydantic_core.ValidationError: 1 error Value error, Model architectures ['A'] are not supported",
    ),
    "Ray": (
        trace("ray.exceptions.RayTaskError(OutOfMemoryError): \x1b[36mray::Trainer.run()\x1b[39m (pid=8, ip=10.0.0.7)")
        + f'  File "/app/b.py", line 9, in run\n    step()\n{OOM}\n',
        "CudaOutOfMemory",
        OOM,
    ),
    "first rank": (trace(OOM, "[rank3]: ") + trace("KeyError: 1", "[rank0]: ") + torchrun(1), "CudaOutOfMemory", OOM),
    "peer writes first": (trace(LOST, "[rank0]: ") + trace(ECC, "[rank1]: ") + torchrun(1), "GpuEccError", ECC),
    "other ranks go on": (trace(ECC, "[rank1]: ") + steps(20) + WATCHDOG + torchrun(-6), "GpuEccError", ECC),
    "interleaved ranks": (
        "".join(
            map(str.__add__, *(trace(*each).splitlines(True) for each in [(LOST, "[rank0]: "), (OOM, "[rank1]: ")]))
        ),
        "CudaOutOfMemory",
        OOM,
    ),
    "only a timeout": (steps(3) + WATCHDOG + torchrun(-6), "NcclTimeout", f"DistBackendError: {TIMEOUT}"),
    "survived, then a lost peer": (
        trace(REFUSED) + steps(5) + trace(LOST, "[rank0]: ") + torchrun(1),
        "PeerLost",
        LOST,
    ),
    "a sibling is stopped": (
        trace(OOM) + trace("torch.distributed.elastic.multiprocessing.api.SignalException: Process 9 got signal: 15"),
        "CudaOutOfMemory",
        OOM,
    ),
    "NCCL's last error": (
        trace(
            "RuntimeError: NCCL error\nncclSystemError: x\nLast error:\nError while creating shared memory segment a"
        ),
        "SharedMemoryFull",
        "RuntimeError: NCCL error Error while creating shared memory segment a",
    ),
    "noise at exit": (
        trace(OOM)
        + "Exception ignored in: <function A.__del__>\n"
        + trace(REFUSED, function="__del__")
        + "wandb: upload failed\n"
        + "node-0:7:7 [0] NCCL INFO comm 0x1 - Abort COMPLETE\n" * 40,
        "CudaOutOfMemory",
        OOM,
    ),
    "the last of one process": (trace(REFUSED, function="ping") + trace("KeyError: 'a'"), "", "KeyError: 'a'"),
    "a progress bar": (" 10%|#  | 1/9\r 20%|## | 2/9" + trace(OOM), "CudaOutOfMemory", OOM),
    "a cut start": (trace(OOM)[45:], "CudaOutOfMemory", OOM),
    "JSON": (json.dumps({"level": "error", "msg": "lost", "exc_info": trace(OOM)}), "CudaOutOfMemory", OOM),
    "source code": (trace("KeyError: 'a'").replace("run()", "log('CUDA out of memory')"), "", "KeyError: 'a'"),
    "one line": (OOM, "CudaOutOfMemory", OOM),
    "no exception": ("loading\ncannot open the index\nbye\n", "", "cannot open the index"),
    "a level alone": ("2026-03-02 09:00:00,100 - app - ERROR - the index is empty", "", "ERROR: the index is empty"),
    "KServe": (
        kserve("Storage initialization failed: GCS resource 'models' not found."),
        "ModelNotFound",
        "Storage initialization failed: GCS resource 'models' not found.",
    ),
    "KServe rewords": (
        kserve(
            "S3 error for s3://a: Unable to locate credentials", "Storage initialization: S3 authentication failed."
        ),
        "CredentialsMissing",
        "S3 error for s3://a: Unable to locate credentials",
    ),
}

NOTHING = {
    "empty": "",
    "progress": steps(3),
    "metrics": "done: 0 failed, errors=0, error: None, val error: 0.12, error_rate 3\n",
    "warning": "WARNING 03-02 09:00:00 [a.py:1] CUDA out of memory, so the batch is halved\n",
    "Python's warning": "/app/a.py:3: UserWarning: Can't initialize NVML: GPU is lost\n  warn(text)\n",
    "a warning's traceback": "WARNING:root:the upload failed\n" + trace(REFUSED, function="upload"),
    "a traceback as a warning": trace(REFUSED, "WARNING 03-02 09:00:00 [a.py:1] "),
    "information": '{"level": "info", "msg": "probe failed", "error": "connection refused"}',
    "a retry": "connection refused, retrying in 2 s\n",
    "survived": "ERROR connection refused\n" + steps(1),
    "survived by a loop": trace(REFUSED) + "".join(f"wrote shard {number}\n" for number in range(5)),
    "survived for hours": "2026-03-02 09:00:00 ERROR connection refused\n2026-03-02 15:00:00 INFO Shutting down\n",
    "a phrase in passing": "this build avoids CUDA_ERROR_OUT_OF_MEMORY\nready\n",
}


@pytest.mark.parametrize("name", FOUND)
def test_the_root_error(name):
    log, signature, line = FOUND[name]
    found = summarize(log)
    assert (found.signature, found.line) == (signature, line)


@pytest.mark.parametrize("name", NOTHING)
def test_a_log_that_ends_in_no_error_gives_nothing(name):
    assert summarize(NOTHING[name]) == summarize("")
    assert summarize("").line == ""


def test_an_old_traceback_is_not_blamed_for_a_rank_that_was_killed():
    assert summarize(trace(REFUSED) + steps(5) + torchrun(-9)).signature == "RankKilled"


@pytest.mark.process
@pytest.mark.parametrize(
    ("program", "exception"),
    [
        ("try: 1 / 0\nexcept Exception as e: raise RuntimeError('step') from e", "ZeroDivisionError"),
        ("try: 1 / 0\nfinally: None.close()", "ZeroDivisionError"),
        ("try: {}['cached']\nexcept KeyError: int('x')", "ValueError"),
        ("def slow(): int('x')\ntry: import apex_\nexcept ImportError: slow()", "ValueError"),
        ("try: import apex_\nexcept ImportError: raise RuntimeError('install it')", "ModuleNotFoundError"),
        ("raise ExceptionGroup('tasks', [ValueError('x')])", "ValueError"),
        ("import queue; queue.Queue().get_nowait()", "Empty"),
        ("def f(:", "SyntaxError"),
        ("from concurrent.futures import *; ThreadPoolExecutor().submit(int, 'x').result()", "ValueError"),
        ("from concurrent.futures import *; ProcessPoolExecutor(1).submit(int, 'x').result()", "ValueError"),
    ],
)
def test_the_root_of_a_real_chain(program, exception):
    log = subprocess.run([sys.executable, "-S", "-c", program], capture_output=True, text=True).stderr
    assert summarize(log).exception == exception


@pytest.mark.process
def test_output_that_python_held_back_does_not_hide_the_exception(tmp_path):
    (tmp_path / "train.py").write_text("for step in range(100): print('step', step)\n1 / 0")
    command = [sys.executable, "-S", "-E", "-m", "train"]
    log = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    assert log.endswith("step 99\n")
    assert summarize(log).exception == "ZeroDivisionError"
    assert summarize(log + steps(1500)).line == ""


@pytest.mark.parametrize("word", ["hunter2", "db.internal.example: down", "aB3xK9qLm2Zp", "A" * 500 + "Error: x"])
def test_other_text_below_frames_is_never_the_exceptions_type(word):
    assert summarize(trace(word)).exception == ""


@pytest.mark.parametrize("padding", range(250, 290, 8))
def test_the_line_is_masked_before_it_is_cut(padding):
    line = summarize(f"OSError: {'x' * padding} postgres://app:swordfish99@db/main {'y' * 99}").line
    assert len(line) == MAX_LINE_LENGTH
    assert "app:s" not in line


def test_no_line_of_a_private_key_is_chosen():
    assert "Wq9A" not in summarize("-----BEGIN EC " + "PRIVATE KEY-----\nMHcCAQEEIBz\nerror: Wq9A").line


def test_the_users_signatures_come_first_and_match_whole_words():
    own = [
        Signature("Small", "workload", "Ask.", ("tried to allocate 3.*gib",)),
        Signature("Code", patterns=("code 7",)),
    ]
    assert summarize(OOM, own).signature == "Small"
    assert [summarize(f"{text}\n", own).signature for text in ("code 7", "code 70", "decode 7")] == ["Code", "", ""]


HOSTILE = [
    *("a", " ", "a.", "(", "[rank1]: ", "\x1b]", "Error: ", 'a="\\', "gloo ", '{"a":'),
    *("KeyError: a\n", "Caused by: KeyError: a\n", "error x\n", "\r1%|", trace(LOST), torchrun(1)),
]


@pytest.mark.parametrize("piece", HOSTILE, ids=range(len(HOSTILE)))
def test_the_work_grows_no_faster_than_the_log(piece):
    def calls(repeats):
        count = 0

        def note(*_):
            nonlocal count
            count += 1

        sys.setprofile(note)
        try:
            summarize(piece * repeats)
        finally:
            sys.setprofile(None)
        return count

    summarize(piece)
    assert calls(40) <= 4.5 * calls(10)


@pytest.mark.parametrize("start", ["", "OSError: ", "level=error msg=x "])
def test_no_pattern_backtracks_on_a_long_line(start):
    """A pattern of quadratic cost would take minutes on one of these, and a user's nested repeats for ever."""
    own = [Signature("Slow", patterns=("a*" * 40 + "b",))]
    for piece in HOSTILE[:10]:
        assert len(summarize(start + piece * (2**17 // len(piece)), own).line) <= MAX_LINE_LENGTH


def test_a_crash_after_more_work_wins_over_an_exception_that_was_caught():
    log = trace("FileNotFoundError: no checkpoint", function="load") + steps(1) + "Segmentation fault (core dumped)\n"
    assert summarize(log).line == "Segmentation fault (core dumped)"
