"""On-call services, mail and TLS behind Apprise's URLs. Every endpoint is pointed at a stand-in on loopback."""

import asyncio
import html
import importlib
import logging
import os
import shutil
import socket
import ssl
import subprocess
from contextlib import closing

import pytest
from msgspec.structs import replace
from pydantic import SecretStr

from statusflow.errors import UsageError
from statusflow.notify import formatting, receivers
from statusflow.notify.config import ReceiverConfig, Value
from statusflow.notify.receivers.base import Undelivered
from statusflow.notify.state.rows import NoticeStep, Resolution
from tests.notify.receivers import test_receivers
from tests.notify.stand_ins import ROUTING_KEY as KEY
from tests.notify.stand_ins import Recorder
from tests.notify.support import Service, notices

UUID = "01234567-89ab-4def-8123-456789abcdef"
# The URL, the field that names the alert, the field that says what to do, and its words to open and to resolve.
PAGERS = {
    f"pagerduty://{KEY}@{KEY}": ("dedup_key", "event_action", "trigger", "resolve"),
    f"pagerduty://{KEY}@{KEY}?dedup=mine&action=map&region=eu": ("dedup_key", "event_action", "trigger", "resolve"),
    f"splunk://ops@{KEY}": ("entity_id", "message_type", "CRITICAL", "RECOVERY"),
    f"victorops://ops@{KEY}/mine?action=critical": ("entity_id", "message_type", "CRITICAL", "RECOVERY"),
    "pagertree://int_0123456789": ("id", "event_type", "create", "resolve"),
    f"goalert://HERE/{UUID}": ("dedup", "action", None, "close"),
    f"incidentio://SOURCE/{KEY}": ("deduplication_key", "status", "firing", "resolved"),
    f"firehydrant://{KEY}": ("idempotency_key", "status", "OPEN", "CLOSED"),
    f"ilert://{KEY}": ("alertKey", "eventType", "ALERT", "RESOLVE"),
    f"opsimate://{KEY}@HERE": ("id", "status", "firing", "resolved"),
    f"signl4://{KEY}": ("X-S4-ExternalID", "X-S4-Status", None, "resolved"),
    f"squadcast://{KEY}": ("event_id", "status", "trigger", "resolve"),
}
ENDPOINTS = {
    "betterstack": "incident_url",
    **dict.fromkeys(("firehydrant", "ilert", "incidentio", "pagertree", "sendgrid"), "notify_url"),
    **dict.fromkeys(("signl4", "spike", "splunk", "xmatters"), "notify_url"),
}


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """If a later Apprise keeps an endpoint elsewhere, the test fails and the real service is not called."""
    look_up = socket.getaddrinfo

    def guarded(host, *more, **named):
        assert host == "127.0.0.1"
        return look_up(host, *more, **named)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)


@pytest.fixture
def service(monkeypatch):
    with closing(Recorder()) as recorder:
        for name in ("pagerduty", "opsgenie", "jira", "squadcast"):
            regions = getattr(importlib.import_module(f"apprise.plugins.{name}"), f"{name.upper()}_API_LOOKUP")
            for region in regions:
                monkeypatch.setitem(regions, region, f"http://{recorder.address}/{name}/{region}")
        for name, attribute in ENDPOINTS.items():
            members = vars(importlib.import_module(f"apprise.plugins.{name}"))
            (plugin,) = (one for word, one in members.items() if word.lower() == f"notify{name}")
            monkeypatch.setattr(plugin, attribute, f"http://{recorder.address}/{name}/")
        monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)
        yield recorder


@pytest.fixture
def life(story):
    """The opening of a critical incident, an update, and its resolution."""
    web = Service(story)
    story.wait(100), web.crash("OOMKilled"), story.wait(100), web.recover(), story.wait(100)
    opened, resolved = (notice for _, notice in notices(story.events))
    return opened, replace(opened, step=NoticeStep.UPDATED), resolved


def make(url, service):
    values = {"url": Value(SecretStr(url.replace("HERE", service.address)))}
    return receivers.make(ReceiverConfig("pager", "apprise", values))


def tell(url, service, *told):
    """Makes the receiver anew for each notice, as a restart does, and returns what the service was sent."""
    for notice in told:
        asyncio.run(make(url, service).send(notice, ()))
    return [request.body for request in service.requests]


def with_severities(notice, *severities):
    return replace(notice, alert=replace(notice.alert, severities=severities))


@pytest.mark.sampled(5)
@pytest.mark.parametrize("resolution", [Resolution.RECOVERED, Resolution.EXPIRED])
@pytest.mark.parametrize("url", PAGERS)
def test_one_alert_is_opened_updated_and_resolved_across_restarts(url, resolution, service, life):
    (opened, updated, resolved), (key, action, opens, resolves) = life, PAGERS[url]
    sent = tell(url, service, opened, updated, replace(resolved, resolution=resolution))
    merges = not url.startswith(("signl4", "squadcast"))
    assert [body.get(action) for body in sent] == ([opens, opens, resolves] if merges else [opens, resolves])
    assert {body[key] for body in sent} == {opened.alert.key}
    assert "OOMKilled" in str(sent[0])
    assert (make(url, service).keeps_alerts_open, make(url, service).takes(updated)) == (True, merges)


def test_a_resolution_does_not_carry_over_to_the_next_alert(service, life):
    receiver, (opened, _, resolved) = make(f"pagerduty://{KEY}@{KEY}", service), life
    for notice in (resolved, replace(opened, alert=replace(opened.alert, key="other"))):
        asyncio.run(receiver.send(notice, ()))
    sent = [(request.body["event_action"], request.body["dedup_key"]) for request in service.requests]
    assert sent == [("resolve", opened.alert.key), ("trigger", "other")]


@pytest.mark.parametrize(
    ("url", "read", "expected"),
    [
        (f"pagerduty://{KEY}@{KEY}", lambda body: body["payload"]["severity"], ["critical", "warning", "info"]),
        (f"splunk://ops@{KEY}", lambda body: body["message_type"], ["CRITICAL", "WARNING", "INFO"]),
        (f"opsgenie://{KEY}", lambda body: body["priority"], ["P1", "P3", "P5"]),
    ],
)
def test_each_severity_is_mapped(url, read, expected, service, life):
    told = (with_severities(life[0], severity) for severity in ("critical", "warning", "info"))
    assert list(map(read, tell(url, service, *told))) == expected


@pytest.mark.parametrize("name", ["opsgenie", "jira"])
def test_opsgenie_and_jira_close_by_alias_and_need_no_responders(name, service, life):
    (opened, updated, resolved), url = life, f"{name}://{KEY}"
    risen, expired = with_severities(updated, "warning", "critical"), replace(resolved, resolution=Resolution.EXPIRED)
    created, again, *rest = tell(url, service, with_severities(opened, "warning"), risen, expired)

    alerts, alert = f"/{name}/us", f"/{name}/us/{opened.alert.key}"
    assert [(request.method, request.path) for request in service.requests] == [
        ("POST", alerts),
        ("POST", alerts),
        *([("PUT", f"{alert}/priority?identifierType=alias")] if name == "opsgenie" else []),
        ("POST", f"{alert}/notes?identifierType=alias"),
        ("POST", f"{alert}/close?identifierType=alias"),
    ]
    assert {request.headers["Authorization"] for request in service.requests} == {f"GenieKey {KEY}"}
    assert created["alias"] == again["alias"] == opened.alert.key
    assert "responders" not in created
    assert "OOMKilled" in created["description"]
    assert "OOMKilled" in rest[-2]["note"]
    assert name == "jira" or rest[0] == {"priority": "P1"}
    assert make(url, service).keeps_alerts_open


def test_opsgenie_is_sent_what_its_url_chooses(service, life):
    url = f"opsgenie://jo@{KEY}/#ml/@sam?region=eu&priority=2&tags=a,b&entity=gpus&alias=mine&+site=north"
    created, _ = tell(url, service, with_severities(life[1], "warning", "critical"))
    assert service.requests[0].path == "/opsgenie/eu"
    assert {field: value for field, value in created.items() if field not in ("message", "description")} == {
        "alias": life[0].alert.key,
        "source": "statusflow",
        "user": "jo",
        "responders": [{"type": "team", "name": "ml"}, {"type": "user", "username": "sam"}],
        "priority": "P2",
        "tags": ["a", "b"],
        "entity": "gpus",
        "details": {"site": "north"},
    }


def test_opsgenie_is_sent_hostile_text_inert_and_within_its_limit(story, service):
    web = Service(story, test_receivers.HOSTILE + "n" * 300)
    story.wait(100), web.crash(), story.wait(100)
    (created,) = tell(f"opsgenie://{KEY}", service, *(notice for _, notice in notices(story.events)))
    assert len(created["message"]) == 130
    assert not set("<@*`") & set(created["message"] + created["description"])


@pytest.mark.parametrize("url", [f"spike://{KEY}", f"betterstack://{KEY}", f"xmatters://{KEY}@acme/{UUID}"])
def test_a_service_that_cannot_be_resolved_is_sent_only_the_opening(url, service, life, caplog):
    (opening,) = tell(url, service, *life)
    assert "Critical" in str(opening)
    assert "cannot resolve" in caplog.text
    assert not make(url, service).keeps_alerts_open


def test_a_chat_is_not_told_of_an_expiry(service, life):
    assert len(tell(f"mmost://HERE/{KEY}", service, life[2], replace(life[2], resolution=Resolution.EXPIRED))) == 1


def test_of_the_other_receivers_only_pagerduty_keeps_alerts_open(services):
    types = [*test_receivers.TYPES, "alertmanager"]
    assert [type for type in types if test_receivers.make(type, services).keeps_alerts_open] == ["pagerduty"]


@pytest.mark.parametrize("url", [f"opsgenie://{KEY}", f"ilert://{KEY}", f"mmost://HERE/{KEY}?optional=yes"])
def test_a_failure_is_not_a_delivery_and_names_no_secret(url, service, life, caplog):
    caplog.set_level(logging.DEBUG)
    service.status = 500
    for notice in life:
        with pytest.raises(Undelivered) as failure:
            tell(url, service, notice)
        assert KEY not in f"{failure.value}{caplog.text}"
    assert len(service.requests) == len(life)


@pytest.mark.parametrize(
    "url", [f"opsgenie://{KEY}?action=note", f"ilert://{KEY}?action=resolve", f"signl4://{KEY}?status=new"]
)
def test_a_url_that_could_not_both_open_and_resolve_is_refused(url, service):
    with pytest.raises(UsageError, match="take the action or status out"):
        make(url, service)


def test_a_command_in_a_mail_of_html_has_real_spaces(service, life):
    (mail,) = tell(f"sendgrid://{KEY}:from@example.com/to@example.com", service, life[0])
    lines = html.unescape(mail["content"][0]["value"]).split("<br/>")
    assert f"Next: {formatting.of_notice(life[0], None).facts['Next']}" in lines


@pytest.mark.parametrize("url", [f"splunk://ops@{KEY}", f"pagerduty://{KEY}@{KEY}", f"opsgenie://{KEY}"])
def test_a_long_command_reaches_an_on_call_service_whole(url, service, life, monkeypatch):
    command = f"kubectl logs -n ml {'p' * 253} -c server"
    message = formatting.MessageText("title", {"Cause": "x" * 700, "Next": command}, [], None)
    monkeypatch.setattr(formatting, "of_alert", lambda *_, **__: message)
    assert command in str(tell(url, service, life[0]))


def certificate(folder, name):
    path, subject = folder / f"{name}.pem", ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", path.with_suffix(".key")]
    subprocess.run(["openssl", "req", "-x509", *key, *subject, "-out", path], check=True, capture_output=True)
    return path


@pytest.mark.process
@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize("trusted_by", ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "verify=no"])
def test_ssl_cert_file_reaches_apprise_and_shuts_out_no_other_authority(trusted_by, life, tmp_path, monkeypatch):
    own, other = certificate(tmp_path, "own"), certificate(tmp_path, "other")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(own, own.with_suffix(".key"))
    for variable in ("SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(other))
    url = f"mmosts://HERE/{KEY}"
    with closing(Recorder(tls)) as service:
        with pytest.raises(Undelivered):
            tell(url, service, life[0])
        if trusted_by == "verify=no":
            url += "?verify=no"
        elif trusted_by == "SSL_CERT_DIR":
            shutil.copy(own, tmp_path / "0123abcd.0")
            monkeypatch.setenv(trusted_by, os.fspath(tmp_path))
        else:
            monkeypatch.setenv(trusted_by, os.fspath(own))
        assert len(tell(url, service, life[0])) == 1
