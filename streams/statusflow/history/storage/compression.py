"""An entry's body: the record as it then was, and the event as it came, compressed together."""

import threading
from typing import NamedTuple

import zstandard

# One entry is too short to compress well by itself. This text is part of the stored format: never change it.
_COMMON_TEXT = zstandard.ZstdCompressionDict(
    b"CrashLoopBackOff ImagePullBackOff OOMKilled Unschedulable NodeNotReady ContainerFailed exit code "
    b"0/ nodes are available: Insufficient nvidia.com/gpu kubeflow.org PyTorchJob serving.kserve.io InferenceService "
    b'batch StatefulSet app.kubernetes.io/name Suspended Succeeded Failed Deleted "stuck":true,"available":false,'
    b'"last_change":{"time":"","generation":2,"changes":[{"field":"image","path":"template.spec.containers[","old":"",'
    b'"new":""}]},"owner":{"kind":"","name":""},"chain":[{"kind":"ReplicaSet","name":""}],'
    b'"causes":[{"kind":"Pod","name":"","reason":"","message":"","container":"","node":"","time":"","exit_code":1}],'
    b'{"resource":{"cluster":"default","group":"apps","kind":"Deployment","namespace":"","name":"","uid":"",'
    b'"created":"","owner":null,"labels":{"team":""},"part_of":null},"status":"Progressing","health":"Degraded",'
    b'"reason":"Available","message":"","causes":[],"details":{},"stuck":false,"flapping":false,"truncated":false,'
    b'"first_seen":"","since":"","updated":"","sequence":1,"version":1,"available":true,"health_since":"",'
    b'"causes_total":0,"chain":[],"generation":1,"observed_generation":1,"last_change":null,"gpus":0,'
    b'"history":[{"status":"Healthy","health":"Healthy","reason":"Available","time":"","cause":null,"crash":false},'
    b'{"specversion":"1.0","id":"","source":"/statusflow/default","type":"io.statusflow.status.changed",'
    b'"subject":"default/apps/Deployment/","time":"","datacontenttype":"application/json","data":'
    b'"initial":false,"previous":{"status":"Progressing","health":"Progressing","reason":"Updating"},'
    b'"seconds_in_previous":null,"recovered":false}}',
    dict_type=zstandard.DICT_TYPE_RAWCONTENT,
)
_BETWEEN = b"\0"  # which JSON cannot hold


class _Codecs(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(dict_data=_COMMON_TEXT).compress
        self.decompress = zstandard.ZstdDecompressor(dict_data=_COMMON_TEXT).decompress


_codecs = _Codecs()


class Body(NamedTuple):
    record: bytes
    event: bytes
    """Empty for a revision."""


def pack(record: bytes, event: bytes = b"") -> bytes:
    return _codecs.compress(record + _BETWEEN + event)


def unpack(stored: bytes) -> Body:
    record, _, event = _codecs.decompress(stored).partition(_BETWEEN)
    return Body(record, event)
