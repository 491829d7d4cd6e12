"""Each receiver, with its sender, against a stand-in of its service."""

import asyncio
import json
import logging
import re
import time
from contextlib import suppress
from email.utils import formatdate

import jsonschema
import msgspec
import pytest
from pydantic import SecretStr

from statusflow.notify import escaping, formatting, receivers
from statusflow.notify.config import ReceiverConfig, Value
from statusflow.notify.sender import DeliveryTiming, Sender
from statusflow.notify.state.notification_log import NotificationLog
from statusflow.notify.state.rows import TrackedAlert
from tests.notify.stand_ins import DROP, HANG, ROUTING_KEY, SECRET, TOKEN
from tests.notify.support import Service, failed_job, lose, notices, on_one_node
from tests.support.cases import all_case_events
from tests.support.contract import SCHEMAS

TYPES = ("slack", "apprise", "pagerduty", "webhook")
QUICK = DeliveryTiming(refused_for=0.2, first_retry=0.01)
HOSTILE = (
    "<!channel> <@U1> @here @everyone <http://evil.example|click> [x](http://evil.example) www.evil.example "
    "*bold* _it_ ~no~ `code` ||spoiler|| <b>html</b> \x1b[31m \u202e\n# heading"
)


def make(type, services, **values):
    given = {name: Value(SecretStr(value)) for name, value in (services.values(type) | values).items()}
    receiver = receivers.make(ReceiverConfig(type, type, given))
    receiver.page_url, receiver.reply_seconds = "https://status.example.com", 1
    return receiver


def deliver(receiver, to_send, until=lambda sender: not sender.notifications.alerts):
    """Runs a sender until its outbox is empty."""
    notifications, sender = NotificationLog(receiver.name, {}), Sender(receiver, QUICK)
    for notice in to_send:
        notifications.save(
            TrackedAlert(notice.alert, {}, is_open=False, outbox=[msgspec.structs.replace(notice, time=time.time())])
        )

    async def save():
        pass

    async def run():
        running = asyncio.ensure_future(sender.run(notifications, save))
        await asyncio.sleep(0)
        while not (until(sender) or running.done()):
            await asyncio.sleep(0.01)
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running

    asyncio.run(run())
    return sender


@pytest.fixture
def outage(story):
    """Its opening, and its resolution."""
    web = Service(story, team="ads")
    story.wait(100), web.crash("OOMKilled"), story.wait(100), web.recover(), story.wait(100)
    return [notice for _, notice in notices(story.events)]


@pytest.mark.slow
@pytest.mark.parametrize("type", TYPES)
def test_nothing_is_lost_or_reordered_by_any_fault_and_no_secret_is_logged(type, services, outage, caplog):
    caplog.set_level(logging.DEBUG)
    faults = [(500, {}), DROP, HANG, (429, {}), (403, {}), (302, {"Location": "/elsewhere"}), (400, {})]
    # Apprise follows a redirect, and its pause between two calls makes each fault cost a second.
    services.faults[type] = [HANG, (429, {}), (403, {})] if type in ("apprise", "slack") else faults
    count = len(services.faults[type])
    sender = deliver(make(type, services), outage)

    opened, resolved = map(json.dumps, services.taken[type])
    assert all(
        word in opened for word in ("ml/web", "not serving", "OOMKilled", "web-0", "node-1", "example.com/?incident=")
    )
    assert "resolve" in resolved.lower()
    assert (sender.failures, list(services.attempts)) == (count, [type])
    assert "works again" in caplog.text
    assert not any(secret in caplog.text for secret in (TOKEN, ROUTING_KEY, SECRET))


@pytest.mark.slow
@pytest.mark.parametrize("retry_after", [lambda: "2", lambda: formatdate(time.time() + 3.5, usegmt=True)])
def test_retry_after_is_obeyed(services, outage, retry_after):
    services.faults["webhook"] = [(429, {"Retry-After": retry_after()})]
    deliver(make("webhook", services), outage[:1])
    first, second = services.attempts["webhook"]
    assert second - first >= 2


@pytest.mark.slow
def test_a_message_that_is_refused_waits_and_holds_up_only_its_own_incident(story, services):
    first, second = Service(story, "refused"), Service(story, "fine")
    story.wait(100), first.crash(), story.wait(5), second.crash(), story.wait(100), first.recover(), story.wait(100)
    services.refuses = lambda body: b"refused" in body and len(services.attempts["webhook"]) < 4
    deliver(make("webhook", services), [notice for _, notice in notices(story.events)])
    heard = [
        (one["data"]["incident"]["roots"][0]["resource"]["name"], one["type"]) for one in services.taken["webhook"]
    ]
    assert [f"{name} {type.rpartition('.')[2]}" for name, type in heard] == [
        "fine opened",
        "refused opened",
        "refused resolved",
    ]


def test_one_that_fails_for_no_known_reason_lets_the_others_go_first(story, services):
    first, second = Service(story, "refused"), Service(story, "fine")
    story.wait(100), first.crash(), story.wait(5), second.crash(), story.wait(100)
    services.faults["webhook"] = 3 * [(500, {})]
    deliver(make("webhook", services), [notice for _, notice in notices(story.events)])
    assert [one["data"]["incident"]["title"].split()[1] for one in services.taken["webhook"]] == [
        "ml/fine",
        "ml/refused",
    ]


def test_critical_news_goes_first_and_resolutions_last(story, services, outage):
    failed_job(story), story.wait(10), Service(story, "api").fail_to_start(), story.wait(100)
    deliver(make("webhook", services), [notice for _, notice in notices(story.events)][1:])
    assert [one["data"]["incident"]["roots"][0]["resource"]["name"] for one in services.taken["webhook"]] == [
        "api",
        "train",
        "web",
    ]


def test_pagerduty_resolves_the_alert_that_it_triggered(services, outage):
    deliver(make("pagerduty", services), outage)
    trigger, resolve = services.taken["pagerduty"]
    assert (trigger["event_action"], resolve["event_action"]) == ("trigger", "resolve")
    assert (trigger["dedup_key"], trigger["payload"]["severity"]) == (resolve["dedup_key"], "critical")


@pytest.mark.slow
def test_a_webhook_fits_its_schema_and_verifies_while_its_secret_is_replaced(story, services, outage):
    node, others = on_one_node(story)
    story.wait(100), lose(node, others), story.wait(100)
    deliver(make("webhook", services, secret=f"whsec_{'A' * 44}\n{SECRET}"), [one for _, one in notices(story.events)])
    assert len({event["id"] for event in services.taken["webhook"]}) == 5
    for event in services.taken["webhook"]:
        jsonschema.validate(event, json.loads((SCHEMAS / "notification.schema.json").read_text()))

    deliver(make("webhook", services, secret=f"whsec_{'A' * 44}"), outage, until=lambda sender: sender.failures)
    assert len(services.taken["webhook"]) == 5


def texts(value):
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in texts(item)]
    return [value] if isinstance(value, str) else []


@pytest.mark.slow
@pytest.mark.parametrize("type", ["slack", "apprise", "pagerduty", "alertmanager"])
def test_a_clusters_text_stays_text_and_within_the_limits(story, services, type):
    node, others = on_one_node(story, 12, [HOSTILE])
    web = Service(story, HOSTILE + "n" * 300, HOSTILE)
    story.wait(100), lose(node, others)
    waiting = {"waiting": {"reason": "ErrImagePull", "message": HOSTILE * 100}}
    web.pod.set(status={"containerStatuses": [{"name": HOSTILE, "state": waiting}]}), story.wait(100)
    receiver = make(type, services)
    deliver(receiver, [notice for _, notice in notices(story.events)])

    if type == "alertmanager":
        services.taken[type] = [alert["annotations"] for batch in services.taken[type] for alert in batch]
    assert len(services.taken[type]) == 2
    said = "\n".join(text for text in texts(services.taken[type]) if "icon" not in text and "github" not in text)
    said = re.sub(r"<?https://status\.example\.com/\S+( in statusflow>)?", "", said)
    assert "channel" in said
    assert re.findall(r"[<@*`~|\x1b\u202e]|://|\]\(|www\.|\b_it|^#", said, re.MULTILINE) == []
    assert type != "apprise" or "evil.example" not in said


@pytest.mark.parametrize("type", [*TYPES, "alertmanager"])
def test_a_known_error_is_told_with_its_signature_and_hint(story, services, type):
    """The cause's own message does not name a signature that was found in a termination message."""
    _, (rank, _) = story.training()
    story.wait(100), rank.fail(1, message="ModuleNotFoundError: No module named 'acme'"), story.wait(100)
    deliver(make(type, services), [notice for _, notice in notices(story.events)])

    said = "\n".join(texts(services.taken[type][0]))
    assert "MissingModule" in said
    assert "Install the package in the image" in said


@pytest.mark.slow
def test_every_trouble_in_the_cases_can_be_put_into_words():
    """An incident's roots hold less than a record does."""
    found = [formatting.of_notice(notice, None) for _, notice in notices(all_case_events())]
    assert sum(message.facts.get("Next", "").startswith("kubectl") for message in found) > 20


def test_a_job_that_goes_on_after_a_pod_was_killed_points_to_its_log(story):
    _, (rank, _) = story.training()
    story.wait(100), rank.fail(137, "OOMKilled"), story.wait(100)
    (_, notice), *_ = notices(story.events)
    assert formatting.of_notice(notice, None).facts["Next"].endswith("logs -n ml rank-0 -c app")


def test_ordinary_text_is_left_as_it_is():
    text = 'OOMKilled: exit code 137 in load_model (registry.example.com/ml/server:2.0) [main] -> "x"'
    assert escaping.inert(text) == text
