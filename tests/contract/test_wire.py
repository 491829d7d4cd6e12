"""The structs that the engine writes are the public models, field for field."""

import json

import msgspec
import pytest

from statusflow.model import messages, stubs, wire
from tests.support.objects import Replayed, deployment, pod

BROKEN = Replayed([deployment(at=0.1), pod(waiting="ErrImagePull", at=2)])


def test_the_one_struct_that_is_spelt_out_has_the_fields_of_its_model():
    assert wire.Cause.__struct_fields__ == tuple(messages.Cause.model_fields)


def test_the_stubs_have_not_drifted_from_the_models():
    assert stubs.PATH.read_text() == stubs.text(), "run ./dev schemas"


def test_a_message_keeps_its_text_through_its_struct():
    (record,) = BROKEN.current.values()
    assert json.loads(wire.encode_json(msgspec.convert(record, wire.Record))) == record
    for change in BROKEN.changes:
        struct, _ = wire.CLOUD_EVENTS[change["type"]]
        assert wire.encode_json(msgspec.convert(change, struct)) == wire.encode_json(change)


def test_a_struct_refuses_a_wrong_type():
    (record,) = BROKEN.current.values()
    with pytest.raises(msgspec.ValidationError, match="health"):
        msgspec.convert(record | {"health": "Fine"}, wire.Record)


def test_a_whole_second_is_older_than_its_fractions():
    record = msgspec.convert(*BROKEN.current.values(), wire.Record)
    earlier = msgspec.structs.replace(record, first_seen="2026-03-02T09:00:00Z", version=9)
    assert wire.recency(earlier) < wire.recency(record)
