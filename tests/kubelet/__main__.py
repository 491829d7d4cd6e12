"""Plays scenarios on a real kubelet, and checks what statusflow says of each against its expected answer."""

import argparse
import json
import os
import platform
import shutil
import sys
import tempfile
import traceback
from contextlib import ExitStack
from pathlib import Path

from statusflow.cli.running import interrupt_on_signals
from tests.kubelet.cluster import recorded_cluster
from tests.kubelet.image import MachineImage
from tests.kubelet.scenarios import BESIDE, SCENARIOS
from tests.support.expectations import faults
from tests.support.programs import DATA, ROOT

KEPT = DATA / "kubelet"
MANIFESTS = Path(__file__).with_name("manifests")
# Each program, and the package that has it.
FROM_DEBIAN = {"qemu-system-x86_64": "qemu-system-x86", "socat": "socat", "mke2fs": "e2fsprogs", "openssl": "openssl"}
FROM_CONDA_FORGE = {
    "etcd": "etcd=3.4.16",
    "kube-apiserver": "kubernetes-server=1.34.3",
    "kube-controller-manager": "kubernetes-server=1.34.3",
    "kube-scheduler": "kubernetes-server=1.34.3",
    "kubectl": "kubernetes-client=1.34.3",
    "kubelet": "kubernetes-node=1.34.3",
}


def lacks():
    """What this machine lacks, and how to get it."""
    system = platform.freedesktop_os_release() if sys.platform == "linux" else {}
    if (system.get("ID"), system.get("VERSION_ID"), platform.machine()) != ("debian", "12", "x86_64"):
        yield "This task needs Debian 12 on x86-64, since the emulated machine is made of that system's packages."
    tools = ROOT / ".tools"
    micromamba = f"micromamba {'install' if tools.exists() else 'create'} -p {tools} -c conda-forge"
    for installer, packages in {"sudo apt-get install": FROM_DEBIAN, micromamba: FROM_CONDA_FORGE}.items():
        if missing := [program for program in packages if not shutil.which(program)]:
            wanted = " ".join(sorted({packages[program] for program in missing}))
            yield f"Missing: {', '.join(missing)}. Install with:\n  {installer} {wanted}"


def play(name, image, folder, keep):
    """Records a scenario, and returns the faults in statusflow's answer. With `keep`, the recording is kept."""
    folder.mkdir()
    recording = folder / f"{name}.jsonl"
    with recorded_cluster(image, name, recording) as cluster, ExitStack() as stack:
        beside = [stack.enter_context(BESIDE[name](cluster))] if name in BESIDE else []
        cluster.kubectl("create --filename=-", (MANIFESTS / f"{name}.yaml").read_text())
        SCENARIOS[name](cluster, *beside)

    answers = json.loads((KEPT / "expected.json").read_text())
    if cluster.tell_by:
        answers[name]["told"]["by"] = cluster.tell_by
    if keep:
        shutil.copy(recording, KEPT)
        entries = ",\n".join(f" {json.dumps(key)}: {json.dumps(answer)}" for key, answer in answers.items())
        (KEPT / "expected.json").write_text(f"{{\n{entries}\n}}\n")
    return faults(recording, answers[name])


def main():
    parser = argparse.ArgumentParser(prog="./dev kubelet", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(SCENARIOS)}")
    parser.add_argument("--record", action="store_true", help="also rewrite the recordings in tests/data/kubelet")
    options = parser.parse_args()
    names = list(dict.fromkeys(options.names or SCENARIOS))
    if unknown := [name for name in names if name not in SCENARIOS]:
        parser.error(f"no such scenario: {', '.join(unknown)}. There are: {', '.join(SCENARIOS)}")
    # Debian puts mke2fs in /usr/sbin, which is only on root's PATH.
    os.environ["PATH"] += os.pathsep.join(["", str(ROOT / ".tools" / "bin"), "/usr/sbin"])
    if lacking := list(lacks()):
        sys.exit("\n".join(lacking))

    interrupt_on_signals()
    folder, passed = Path(tempfile.mkdtemp(prefix="statusflow-kubelet-")), 0
    print(f"Logs and recordings are in {folder}, and stay there if the run fails.", flush=True)
    with tempfile.TemporaryDirectory(dir=folder) as unpacked:
        image = MachineImage(Path(unpacked))
        for name in names:
            print(f"{name} ...", end=" ", flush=True)
            try:
                found = play(name, image, folder / name, options.record)
            except Exception:  # one scenario that breaks must not cost the rest of a long run
                found = [traceback.format_exc()]
            print("FAILED" if found else "passed", *found, sep="\n  ", flush=True)
            passed += not found
    print(f"{passed} of {len(names)} scenarios passed.")
    if passed < len(names):
        sys.exit(1)
    shutil.rmtree(folder)


try:
    main()
except KeyboardInterrupt:
    sys.exit(130)
