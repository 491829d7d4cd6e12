"""A wrong receiver or route is refused at the start, by name, and without quoting a secret."""

import pytest

from statusflow import settings
from statusflow.errors import UsageError
from statusflow.notify import config
from statusflow.notify.service import make_receivers

CHAT = '[receivers.chat]\ntype = "slack"\nurl_env = "CHAT"\n'
ROUTE = f'{CHAT}[[routes]]\nto = "chat"\n'
WRONG = {
    "": "no receiver is configured",
    '[receivers.a]\ntype = "irc"': "receiver a: its type must be one of alertmanager, slack",
    '[receivers.a]\ntype = "slack"': "receiver a: it needs url_env or url_file",
    '[receivers.a]\ntype = "slack"\nurl = "https://hunter2"': "its url is a secret. Give url_env or url_file",
    '[receivers.a]\ntype = "slack"\nurl_env = "https://hunter2"': "takes the name of a variable",
    '[receivers.a]\ntype = "slack"\nurl_env = "ABSENT"': "receiver a: the variable that url_env names is not set",
    '[receivers.a]\ntype = "slack"\nurl_file = "https://hunter2"': "receiver a: url_file: No such file",
    '[receivers.a]\ntype = "slack"\nurl_env = "JUNK"': "receiver a: its URL must be one line that starts with http",
    '[receivers.a]\ntype = "slack"\nhook_env = "CHAT"': "hook_env: no such setting. A slack receiver takes url_env",
    '[receivers.a]\ntype = "apprise"\nurl_env = "JUNK"': "Apprise does not take its URL",
    '[receivers.a]\ntype = "pagerduty"\nkey_env = "JUNK"': "32 characters",
    '[receivers.a]\ntype = "webhook"\nurl_env = "CHAT"\nsecret_env = "JUNK"': "24 to 64 bytes in base64",
    '[receivers.a]\ntype = "webhook"\nurl_env = "CHAT"': "secret_env or secret_file. The secret signs each request",
    '[receivers."a/b"]\ntype = "slack"': "a name is up to 64",
    'alertmanagers = ["user:hunter2@am:9093"]': "starts with http",
    f'{CHAT}[[routes]]\nto = "chta"': "route 1: there is no receiver chta. There are: chat",
    f"{CHAT}[[routes]]\nmatch = {{}}": "route 1: to: Field required",
    f'{ROUTE}team = "ads"': "route 1: team: no such setting; there are to, match, otherwise",
    f'{ROUTE}match = {{ namespaces = "ml" }}': "route 1: namespaces: no such filter; there are cluster,",
    f'{ROUTE}match = {{ label = "ads" }}': "route 1: label: write NAME=VALUE",
    f'{ROUTE}match = {{ label = "owner=ads" }}': "records do not carry the label owner",
    f'{ROUTE}match = {{ health = "healthy" }}': "no incident has the health Healthy",
    f'{ROUTE}match = {{ health = "broken" }}': "route 1: health: Input should be",
    f'{ROUTE}match = {{ fault = "mine" }}': "fault: Input should be one of workload, infrastructure, choice",
    f'{ROUTE}match = {{ label = "owner!=ads" }}': "records do not carry the label owner",
    f'{ROUTE}match = {{ label = ["team=ads", "team!=a*"] }}': "the label team excludes all that it could match",
    f'{ROUTE}match = {{ namespace = ["dev-a*", "!dev-*"] }}': "namespace excludes all",
    f'{ROUTE}match = {{ label = "team=ads,env=prod" }}': "no label can fit 'ads,env=prod'",
    f'{ROUTE}match = {{ label = "team==ads" }}': "no label can fit",
    f'{ROUTE}match = {{ namespace = "ml,ads" }}': "Give several values as a list",
    f'{ROUTE}match = {{ namespace = "dev-.*" }}': "no namespace can fit",
    f'{ROUTE}match = {{ namespace = "! dev-*" }}': "no namespace can fit",
    f'{ROUTE}match = {{ name = "web-?" }}': "no name can fit",
    f'{ROUTE}match = {{ cluster = "!*" }}': "cluster excludes all",
    f'{ROUTE}match = {{ kind = ["sts", "!statefulsets"] }}': "kind excludes all",
    f'{ROUTE}match = {{ fault = ["workload", "!workload"] }}': "fault excludes all",
    f'{ROUTE}match = {{ health = ["!failed", "!degraded", "!progressing"] }}': "health excludes all",
    f'{ROUTE}match = {{ severity = "high" }}': "severity is critical, warning or info",
    f'{ROUTE}match = {{ severity = ["info", "!info"] }}': "severity leaves out every incident",
    f'{CHAT}digest_after = "many"': "digest_after is a number of messages",
    '[receivers.a]\ntype = "alertmanager"\nurl_env = "CHAT"\ndigest_after = 5': "gets no digests",
    f"{ROUTE}match = {{ namespace = [] }}": "namespace is empty, and would match everything",
    f'{ROUTE}[receivers.idle]\ntype = "slack"\nurl_env = "CHAT"': "no route leads to the receiver idle",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("CHAT", "https://chat.example.com/hunter2"), monkeypatch.setenv("JUNK", "hunter2")
    monkeypatch.chdir(tmp_path)

    def load(text):
        (tmp_path / "settings.toml").write_text(text)
        loaded = settings.load(tmp_path / "settings.toml")
        return make_receivers(loaded, config.load(loaded))

    return load


@pytest.mark.parametrize(("text", "said"), WRONG.items(), ids=WRONG.values())
def test_it_is_refused(load, text, said):
    with pytest.raises(UsageError) as raised:
        load(text)
    assert said in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "match",
    [
        'namespace = "!ml"',
        'namespace = ["dev-*", "!dev-a*"]',
        'health = "!healthy"',
        'kind = ["*Job", "!job"]',
        'node = "!*"',
        'label = "!team=*"',
        'label = { team = ["nlp-*", "!nlp-lab"] }',
        'fault = "infrastructure", reason = ["!OOMKilled", "ImagePull*"]',
    ],
)
def test_exclusions_and_wildcards_are_accepted(load, caplog, match):
    load(f"{ROUTE}match = {{ {match} }}")
    assert not caplog.messages


def test_a_reason_that_may_be_misspelt_is_warned_of(load, caplog):
    load(f'{ROUTE}match = {{ reason = ["ErrImagePull", "ImagePullFailed", "!OomKilled"] }}')
    assert [message.split()[2] for message in caplog.messages] == ["!OomKilled"]


def test_a_secret_may_be_saved_as_editors_do_and_a_password_is_not_in_a_name(load, tmp_path):
    (tmp_path / "url").write_bytes(b"\xef\xbb\xbfhttps://chat.example.com/x \r\n")
    made = load('alertmanagers = ["http://me:hunter2@am:9093/"]\n[receivers.a]\ntype = "slack"\nurl_file = "url"')
    assert [receiver.name for receiver in made] == ["a", "alertmanager-am:9093"]


def test_a_kind_that_may_be_misspelt_is_warned_of(load, caplog):
    load(f'{ROUTE}match = {{ kind = ["deploy", "Deploymnet"] }}')
    assert [message.split()[2] for message in caplog.messages] == ["Deploymnet"]
