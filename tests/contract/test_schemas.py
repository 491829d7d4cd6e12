"""What is really published fits schemas/, and schemas/ is what the models say."""

import json

import jsonschema
import pytest
import yaml
from cloudevents.core.formats.json import JSONFormat
from cloudevents.core.v1.event import CloudEvent

import statusflow
from statusflow.model import schemas
from statusflow.model.messages import EVENT_MODELS
from tests.support.cases import all_case_events, situation_events, story_events
from tests.support.contract import SCHEMAS, check
from tests.support.objects import Replayed, deployment, pod


@pytest.fixture(scope="module")
def published():
    flapping = [pod(waiting="ErrImagePull" if at % 2 else None, at=200 + at) for at in range(8)]
    return Replayed(
        [*all_case_events(), deployment(at=200), *flapping, *story_events(), *situation_events("oom-in-place")]
    )


def test_the_files_have_not_drifted_from_the_models():
    assert {file.name: file.read_text() for file in SCHEMAS.iterdir()} == schemas.files(), "run ./dev schemas"


@pytest.mark.slow
def test_every_message_fits_exactly_one_schema_of_its_channel(published):
    assert {change["type"] for change in published.changes} == set(EVENT_MODELS)
    check("changes", published.changes)
    check("actions", published.actions)
    check("current", published.current.values())
    check("events", [*story_events(), *all_case_events()])


def test_a_wrong_message_does_not_fit(published):
    with pytest.raises(AssertionError):
        check("current", [next(iter(published.current.values())) | {"health": "Fine"}])


def test_no_field_is_published_that_the_contract_lacks(published):
    for change in published.changes:
        model = statusflow.model.messages.EVENT_MODELS[change["type"]].model_validate(change)
        assert set(change) == model.model_fields_set
        assert set(change["data"]) == model.data.model_fields_set


def test_the_cloudevents_sdk_reads_events_and_actions(published):
    events = [*published.changes, *published.actions]
    for event in events:
        parsed = JSONFormat().read(CloudEvent, json.dumps(event))
        assert (parsed.get_id(), parsed.get_subject(), parsed.get_data()) == (
            event["id"],
            event["subject"],
            event["data"],
        )
    assert len({event["id"] for event in events}) == len(events)


@pytest.mark.slow
def test_the_asyncapi_document_refers_to_valid_schemas():
    document = yaml.safe_load((SCHEMAS / "asyncapi.yaml").read_text())
    assert document["asyncapi"].startswith("3.")
    assert {op["channel"]["$ref"].rpartition("/")[2] for op in document["operations"].values()} == set(
        document["channels"]
    )
    for channel in document["channels"].values():
        for message in channel["messages"].values():
            jsonschema.Draft202012Validator.check_schema(json.loads((SCHEMAS / message["payload"]["$ref"]).read_text()))
