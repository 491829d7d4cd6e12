"""Writes the package's dependencies: those in pyproject.toml, and the CEL interpreter where it can be installed.

cel-expr-python has wheels for some platforms and no source package, so to require it elsewhere would fail the whole
installation. An environment marker cannot say where: none tells musl from glibc, or a free-threaded Python from the
usual one. So this asks whether the Python that builds the package could install one of those wheels.
"""

from collections.abc import Iterable
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging import tags


def dependencies(config: dict[str, Any], supported: Iterable[tags.Tag]) -> list[str]:
    cel = config["cel"]
    published = {tags.Tag(python, python, platform) for python in cel["pythons"] for platform in cel["platforms"]}
    return [*config["dependencies"], *([cel["requirement"]] if published.intersection(supported) else [])]


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["dependencies"] = dependencies(self.config, tags.sys_tags())
