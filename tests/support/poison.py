"""Records that no ordinary client would send."""

import subprocess

from tests.support.programs import need


def with_unreadable_header(pipeline, value, *flags):
    """The header's name is no UTF-8. librdkafka's Python binding would not let that through."""
    command = [need("kcat"), "-P", "-b", pipeline.bootstrap_servers, "-t", pipeline.topic("events"), *flags]
    subprocess.run([*command, "-H", b"\xff\xfe=1"], input=value, check=True, timeout=120)


def numbers(count):
    return b"[" + b",".join([b"0"] * count) + b"]"
