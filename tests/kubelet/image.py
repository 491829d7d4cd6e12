"""What an emulated machine boots from: Debian's kernel and container runtime, the kubelet, and the Pods' images.

The packages are only unpacked into a folder. Nothing is installed on this machine.
"""

import hashlib
import io
import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from tests.support.programs import need

_GUEST_FILES = Path(__file__).with_name("guest")
_PACKAGES = ("busybox-static", "containerd", "runc", "containernetworking-plugins", "libc6", "libseccomp2")
_PYTHON_PACKAGES = ("python3.11-minimal", "libpython3.11-minimal", "libexpat1", "zlib1g", "libc6")
# In the order in which they must be loaded.
_MODULES = (
    *("virtio_ring", "virtio", "virtio_pci_modern_dev", "virtio_pci_legacy_dev", "virtio_pci", "virtio_blk"),
    *("virtio_console", "virtio-rng", "failover", "net_failover", "virtio_net", "veth", "overlay"),
)
_CONTAINER_IMAGES = ("example.invalid/pause:1", "example.invalid/app:1", "example.invalid/app:2")
_PYTHON_IMAGE = "example.invalid/python:1"
# It is in the image and not in a manifest, so its words can leave the Node only through the container's log.
_SERVER = """\
print("loading weights from Zq7Printed", flush=True)
import Zq7Imported_kernels
"""


class MachineImage:
    def __init__(self, folder):
        """Downloads the packages, and unpacks them in `folder`."""
        self._kernel_tree, self._root = folder / "kernel", folder / "root"
        self._busybox = self._root / "bin" / "busybox"

        depends = _run("apt-cache", "depends", "linux-image-cloud-amd64").decode()
        kernel = re.search(r"Depends: (linux-image-\S+)", depends)[1]
        _run("apt-get", "download", kernel, *_PACKAGES, cwd=folder)
        for package in list(folder.glob("*.deb")):
            _run("dpkg", "-x", package, self._kernel_tree if package.name.startswith(kernel) else self._root)
            package.unlink()
        self.kernel = next(self._kernel_tree.glob("boot/vmlinuz-*"))

        shutil.copy(need("kubelet"), self._root / "usr" / "bin")
        for name in ("sh", "mount", "mkdir"):
            self._busybox.with_name(name).symlink_to("busybox")
        (self._root / "images.tar").write_bytes(self._container_images(_python_layer(folder / "python")))

    def write_disk(self, path):
        _run("mke2fs", "-q", "-t", "ext4", "-O", "^metadata_csum", "-d", self._root, path, "8G")

    def write_initramfs(self, path, files):
        """`files` maps names to texts. The machine finds them in /node, beside those of the folder `guest`."""
        tree = path.with_suffix(".tree")
        shutil.copytree(_GUEST_FILES, tree / "node")
        for name, text in files.items():
            (tree / "node" / name).write_text(text)
        (tree / "node" / "init.sh").rename(tree / "init").chmod(0o755)
        shutil.copy(self._busybox, tree)
        (tree / "modules").mkdir()
        for index, module in enumerate(_MODULES):
            shutil.copy(next(self._kernel_tree.rglob(f"{module}.ko")), tree / "modules" / f"{index:02}-{module}.ko")

        listing = "\n".join(str(file.relative_to(tree)) for file in sorted(tree.rglob("*")))
        path.write_bytes(_run(self._busybox, "cpio", "-o", "-H", "newc", input=listing.encode(), cwd=tree))
        shutil.rmtree(tree)

    def _container_images(self, python):
        """An archive as `docker save` writes it. Each image but Python's is busybox, with its tag in $VERSION."""
        commands = [f"bin/{name}" for name in _run(self._busybox, "--list").decode().split() if name != "busybox"]
        busybox = _tar({"bin/busybox": self._busybox.read_bytes()}, links_to_busybox=commands)
        files, manifest = {"busybox.tar": busybox, "python.tar": python}, []
        for index, image in enumerate((*_CONTAINER_IMAGES, _PYTHON_IMAGE)):
            layer = "python.tar" if image == _PYTHON_IMAGE else "busybox.tar"
            config = {
                "architecture": "amd64",
                "os": "linux",
                "config": {"Env": ["PATH=/bin", f"VERSION={image.split(':')[1]}"], "Cmd": ["sleep", "2147483647"]},
                "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(files[layer]).hexdigest()}"]},
                "author": image,  # so that no two images have the same digest
            }
            files[f"{index}.json"] = json.dumps(config).encode()
            manifest.append({"Config": f"{index}.json", "RepoTags": [image], "Layers": [layer]})
        return _tar({**files, "manifest.json": json.dumps(manifest).encode()})


def _python_layer(folder):
    """Debian's Python, and a server for it that lacks a module."""
    (tree := folder / "tree").mkdir(parents=True)
    _run("apt-get", "download", *_PYTHON_PACKAGES, cwd=folder)
    for package in folder.glob("*.deb"):
        _run("dpkg", "-x", package, tree)
    for unused in ("usr/share", "usr/lib/x86_64-linux-gnu/gconv"):  # unpacking is slow under emulation
        shutil.rmtree(tree / unused)
    (tree / "serve.py").write_text(_SERVER)
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for entry in tree.iterdir():
            archive.add(entry, entry.name)
    return buffer.getvalue()


def _tar(executables, links_to_busybox=()):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in executables.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(data), 0o755
            archive.addfile(entry, io.BytesIO(data))
        for name in links_to_busybox:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(entry)
    return buffer.getvalue()


def _run(program, *arguments, **options):
    done = subprocess.run([need(str(program)), *map(str, arguments)], capture_output=True, **options)
    hint = "Are apt's lists fresh? Run apt-get update." if str(program).startswith("apt-") else ""
    assert done.returncode == 0, f"{program} failed: {done.stderr.decode(errors='replace')}{hint}"
    return done.stdout
