"""`live` in a pipe and in a real terminal."""

import gzip
import json
import re
import shlex
import subprocess

import pytest

from statusflow.kafka.broker import free_ports
from tests.support.cluster.namespace import PASSWORD, pod_spec
from tests.support.programs import ROOT, STATUSFLOW, Process, environment, need, statusflow, wait_for


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, **options):
        started.append(Process(tmp_path, *arguments, **options))
        return started[-1]

    yield start
    for process in started:
        if process.alive:
            process.kill()


@pytest.fixture
def live(plane, namespace):
    return ["live", "--kubeconfig", str(plane.kubeconfig), "-n", namespace.name]


def test_changes_with_timers_and_a_recording_that_replays_to_the_same(start, live, namespace, tmp_path):
    recording = tmp_path / "day.jsonl.gz"
    process = start(*live, "--output", "changes", "--record", recording, "--stuck-after", "2s")
    namespace.gpu_pod("train")
    process.wait_until(lambda: "status.stuck" in process.stdout and "Unschedulable" in process.stdout, "the timer")
    namespace.delete("pods", "train")
    process.wait_until(lambda: '"Deleted"' in process.stdout, "the deletion")
    assert process.stop() == 0

    assert statusflow("replay", recording, "--output", "changes", "--stuck-after", "2s").stdout == process.stdout
    assert PASSWORD.encode() not in gzip.decompress(recording.read_bytes())
    assert recording.stat().st_mode & 0o077 == 0


def test_a_pipe_gets_a_line_per_change_and_a_recording_is_added_to(start, live, namespace, tmp_path):
    recording = tmp_path / "day.jsonl"
    recording.write_text('{"cut off')
    namespace.cron_job("nightly")
    process = start(*live, "--record", recording)
    process.wait_until(lambda: process.stdout, "a line")
    namespace.delete("cronjobs", "nightly")
    process.wait_until(lambda: "-> Deleted" in process.stdout, "the deletion")

    assert [line.split()[1:3] for line in process.stdout.splitlines()] == 2 * [["CronJob", f"{namespace.name}/nightly"]]
    recorded = [
        (event["type"], event["object"]["kind"]) for event in map(json.loads, recording.read_text().splitlines())
    ]
    assert recorded == [("ADDED", "Namespace"), ("ADDED", "CronJob"), ("DELETED", "CronJob")]


def test_a_recording_replays_while_it_grows_and_after_a_kill(start, live, namespace, tmp_path):
    recording = tmp_path / "day.jsonl.gz"
    for name in ("first", "second"):
        namespace.cron_job(name)
        process = start(*live, "--record", recording)
        process.wait_until(lambda: name in process.stdout, name)  # noqa: B023
        assert name in statusflow("replay", recording).stdout
        namespace.delete("cronjobs", name)
        process.wait_until(lambda: "-> Deleted" in process.stdout, "the deletion")  # noqa: B023
        process.kill()
    assert statusflow("replay", recording).stdout.count("-> Deleted") == 2


def test_all_namespaces_wins_over_a_named_one(start, plane, namespace):
    namespace.cron_job("nightly")
    process = start("live", "--kubeconfig", plane.kubeconfig, "--kind", "cj", "-n", "default", "-A")
    process.wait_until(lambda: f"{namespace.name}/nightly" in process.stdout, "the other namespace")


def test_a_rule_brings_its_kind_and_judges_it(start, live, namespace, tmp_path):
    script = tmp_path / "rules" / "example.org" / "Gadget" / "health.lua"
    script.parent.mkdir(parents=True)
    script.write_text('return {status = "Degraded", message = "made of " .. obj.spec.material}')
    namespace.plane.install("example.org", "Gadget")
    namespace.custom("Gadget", "first", spec={"material": "straw"})

    process = start(*live, "--rules", tmp_path / "rules")
    process.wait_until(lambda: "made of straw" in process.stdout, "the rule's message")
    assert process.stop() == 0


def test_when_nothing_can_be_watched_it_says_why_and_ends(plane, namespace, tmp_path):
    down = plane.write_kubeconfig(tmp_path / "down", local=f"https://127.0.0.1:{free_ports(1)[0]}")
    done = statusflow("live", "--kubeconfig", down, check=False)
    assert (done.returncode, done.stderr.endswith("connection refused\n")) == (1, True)

    limited = plane.write_kubeconfig(tmp_path / "limited", {"token": namespace.account("reader", "pods")})
    done = statusflow("live", "--kubeconfig", limited, "--kind", "pods", check=False)
    assert done.returncode == 1
    assert "no permission to list and watch pods. If your role covers only some namespaces" in done.stderr


@pytest.mark.parametrize("flags", [[], ["--output-watch-events"]], ids=["objects", "events"])
def test_replay_prints_a_kubectl_watch_as_it_arrives(plane, namespace, tmp_path, flags):
    command = plane.kubectl_command("get", "cronjobs", "-n", namespace.name, "-w", "-o", "json", *flags)
    output = tmp_path / "changes"
    with subprocess.Popen(command, stdout=subprocess.PIPE) as kubectl, output.open("wb") as file:
        replay = subprocess.Popen(
            [*STATUSFLOW, "replay", "-", "--output", "changes"], stdin=kubectl.stdout, stdout=file, env=environment()
        )
        try:
            for name in ("first", "second"):
                namespace.cron_job(name)
                wait_for(lambda: name in output.read_text(), name)  # noqa: B023
        finally:
            kubectl.kill()
            replay.wait(60)


def test_the_kubectl_line_of_the_docs_prints(plane, namespace, tmp_path):
    namespace.deployment("web")
    watch = re.search(r"^kubectl (.*) \| statusflow replay - ", (ROOT / "docs/operate/feeding.md").read_text(), re.M)[1]
    output, command = tmp_path / "changes", plane.kubectl_command(*watch.split())
    with subprocess.Popen(command, stdout=subprocess.PIPE) as kubectl, output.open("wb") as file:
        replay = subprocess.Popen([*STATUSFLOW, "replay", "-"], stdin=kubectl.stdout, stdout=file, env=environment())
        try:
            wait_for(lambda: f"{namespace.name}/web" in output.read_text(), "a line")
        finally:
            kubectl.kill()
            replay.wait(60)


class Tmux:
    def __init__(self, folder):
        self._folder = folder

    def run(self, *arguments):
        command = [need("tmux"), "-u", "-S", "socket", "-f", "/dev/null", *map(str, arguments)]
        return subprocess.run(command, cwd=self._folder, env=environment(), capture_output=True, text=True).stdout

    def screen_with(self, text):
        return wait_for(lambda: text in (shown := self.run("capture-pane", "-p")) and shown.splitlines(), text)


def test_the_table_in_a_terminal(live, namespace, tmp_path):
    tmux = Tmux(tmp_path)
    for number in range(30):
        namespace.cron_job(f"job-{number:02}")
    namespace.create("pods", "zebra", spec=pod_spec())
    namespace.set_pod("zebra", "ImagePullBackOff", "no such \x1b]0;title\x07[red]image")
    script = f"{shlex.join([*STATUSFLOW, *live])}; echo ended $?; stty -a | grep -o '.icanon'; read line"
    tmux.run("new-session", "-d", "-x", 80, "-y", 24, "sh", "-c", script)
    try:
        tmux.screen_with("31 roots")
        lines = tmux.screen_with("1 Degraded")
        assert lines[2].split()[:3] == ["Degraded", "Pod", f"{namespace.name}/zebra"]
        tmux.screen_with("ImagePullBackOff: no such \\x1b]0;title\\x07[red]image")

        tmux.run("send-keys", "G")
        tmux.screen_with("job-29 is Healthy")
        tmux.run("send-keys", "/", "pod/zebra", "Enter")
        tmux.screen_with("1 root ")
        tmux.run("resize-window", "-x", 160, "-y", 50)
        wait_for(lambda: "[red]image" in tmux.screen_with("WHY")[3])

        tmux.run("send-keys", "q")
        left = tmux.screen_with("icanon")
        assert {"ended 0", " icanon"} <= set(left)
        assert any("zebra" in line for line in left)
    finally:
        tmux.run("kill-server")


def test_ctrl_z_gives_the_shell_back_until_fg(live, namespace, tmp_path):
    tmux = Tmux(tmp_path)
    namespace.cron_job("nightly")
    tmux.run("new-session", "-d", "-x", 100, "-y", 24, need("bash"), "--norc")
    try:
        tmux.run("send-keys", shlex.join([*STATUSFLOW, *live]), "Enter")
        tmux.screen_with("q quit")
        tmux.run("send-keys", "C-z")
        tmux.screen_with("Stopped")
        tmux.run("send-keys", "fg", "Enter")
        tmux.screen_with("q quit")
        tmux.run("send-keys", "/", "other")
        tmux.screen_with("none matches")
    finally:
        tmux.run("kill-server")
