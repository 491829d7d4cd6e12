"""A real kubelet, with containerd and runc, in a machine that qemu emulates.

It needs no KVM, and leaves this machine's cgroups and network alone. It reaches the API server and nothing else, so a
pull of any image that it does not have fails. The API server reaches the kubelet through a port on loopback.
Emulation is slow: start a few Pods at a time, and probe them by HTTP or TCP.
"""

import json
import subprocess
import time
from contextlib import contextmanager

from statusflow.kafka.broker import free_ports
from tests.support.programs import need, wait_for

# It exists only in qemu's user network.
_API_SERVER = "10.0.2.100:443"
_BOOT_SECONDS = 900
# Without address randomisation, qemu translates each program once, and not at each start.
_KERNEL_OPTIONS = (
    "norandmaps nokaslr mitigations=off init_on_alloc=0 apparmor=0 audit=0 cryptomgr.notests"
    " tsc=reliable no_timer_check nowatchdog console=ttyS0 quiet panic=-1"
)
# Pods can ask for them, though no device is behind them.
_GPUS = {"nvidia.com/gpu": "8"}


@contextmanager
def running_node(plane, image, name):
    """Boots a machine, and waits until its Node takes Pods. Its logs stay in the control plane's folder."""
    folder = plane.folder / name
    folder.mkdir()
    image.write_disk(folder / "disk")
    files = {"hostname": name, "kubeconfig": _kubeconfig(plane), "ca.crt": plane.certificate.read_text()}
    (port,) = free_ports(1)
    image.write_initramfs(folder / "initramfs", files | {"port": str(port)})

    machine = subprocess.Popen(_qemu_command(plane, image, port), cwd=folder, stdin=subprocess.DEVNULL)

    def ready():
        assert machine.poll() is None, f"{name} has stopped; see the logs in {folder}"
        time.sleep(1)
        nodes = plane.get(f"/api/v1/nodes?fieldSelector=metadata.name={name}")["items"]
        return any((c["type"], c["status"]) == ("Ready", "True") for n in nodes for c in n["status"]["conditions"])

    try:
        wait_for(ready, f"{name} to get ready", _BOOT_SECONDS)
        # The kubelet leaves its address to a cloud provider, so it keeps the one at which its port is forwarded.
        status = {
            "capacity": _GPUS,
            "allocatable": _GPUS,
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        }
        plane.patch(f"/api/v1/nodes/{name}/status", {"status": status})
        # A new Node is tainted as not ready and not initialised, and no controller runs that would lift that.
        plane.patch(f"/api/v1/nodes/{name}", {"spec": {"taints": None}})
        yield
    finally:
        machine.kill()
        machine.wait()
        (folder / "disk").unlink()


def _kubeconfig(plane):
    cluster = {"server": f"https://{_API_SERVER}", "tls-server-name": "127.0.0.1", "certificate-authority": "ca.crt"}
    config = json.loads(plane.kubeconfig.read_text())
    config["clusters"][0]["cluster"] = cluster
    return json.dumps(config)


def _qemu_command(plane, image, port):
    forward = f"guestfwd=tcp:{_API_SERVER}-cmd:{need('socat')} STDIO TCP:127.0.0.1:{plane.port}"
    forward += f",hostfwd=tcp:127.0.0.1:{port}-10.0.2.15:{port}"
    return [
        *(need("qemu-system-x86_64"), "-accel", "tcg,tb-size=1024", "-cpu", "Westmere", "-smp", "1", "-m", "3072"),
        *("-nodefaults", "-display", "none", "-no-reboot"),
        *("-kernel", image.kernel, "-initrd", "initramfs", "-append", _KERNEL_OPTIONS),
        *("-drive", "file=disk,format=raw,if=virtio,cache=unsafe", "-device", "virtio-rng-pci"),
        *("-netdev", f"user,id=net,restrict=on,ipv6=off,{forward}", "-device", "virtio-net-pci,netdev=net,romfile="),
        *("-serial", "file:kernel.log", "-chardev", "file,id=log,path=kubelet.log"),
        *("-device", "virtio-serial-pci", "-device", "virtconsole,chardev=log"),
    ]
