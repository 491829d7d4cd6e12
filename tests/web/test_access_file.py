"""The access file: what it grants, and that no mistake in it grants more."""

import re

import pytest

from statusflow.errors import UsageError
from statusflow.records.scope import EVERYTHING, Grant, Scope
from statusflow.settings import load
from statusflow.web.http import access, access_file
from tests.support.programs import ROOT

SECRET = "hunter2-0123456789abcdef"
TOKEN = "[tokens.nlp]\ntoken_env = 'NLP_TOKEN'\n"
PROXY = "[proxy]\nsecret_env = 'NLP_TOKEN'\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("NLP_TOKEN", SECRET)
    monkeypatch.setenv("SHORT", "hunter2")
    monkeypatch.chdir(tmp_path)

    def read(text, encoding="utf-8", **flags):
        (tmp_path / "access.toml").write_bytes(text.encode(encoding))
        settings = load(access="access.toml", **flags)
        return access_file.read(settings, access.token_of(settings))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_example_of_the_docs(read, tmp_path, monkeypatch, encoding):
    example = "\n".join(re.findall(r"```toml\n(.*?)```", (ROOT / "docs/operate/access.md").read_text(), re.S))
    (tmp_path / "nlp-token").write_bytes("from-a-file-0123456789\r\n".encode(encoding))
    monkeypatch.setenv("PROXY_SECRET", SECRET)
    rules = read(example.replace("\n", "\r\n"), encoding, host="")
    assert rules.tokens == {"from-a-file-0123456789": Scope((Grant([], ["nlp", "nlp-*"]),))}
    assert (rules.proxy.secret, rules.proxy.groups_header) == (SECRET, "X-Forwarded-Groups")
    assert rules.proxy.groups == {
        "platform": EVERYTHING,
        "speech-research": Scope((Grant(["eu-*"], [], {"team": ["speech"]}),)),
    }
    assert "0123456789" not in repr(rules)


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("", "lists no"),
        ("[token.nlp]", "token: no such setting"),
        ("tokens = ", "not a TOML file"),
        (f"[tokens]\nnlp = '{SECRET}'", "tokens.nlp: it must be a table"),
        (TOKEN, "tokens.nlp: say what it may see"),
        (TOKEN + "everything = false", "say what it may see"),
        (TOKEN + "everything = 'no'", "everything: Input should be a valid boolean"),
        (TOKEN + "everything = true\nnamespace = 'nlp'", "say what it may see"),
        (TOKEN + "cluster = 'eu'\nnamespaces = ['nlp']", "namespaces: no such setting; there are"),
        (TOKEN + "cluster = 'eu'\nnamespace = []", "namespace: it names nothing"),
        (TOKEN + "cluster = 'eu'\nlabel = {}", "label: Dictionary should have at least 1 item"),
        (TOKEN + "label = {team = []}", "label.team: it names nothing"),
        (TOKEN + "namespace = '!secret'", "it names nothing"),
        (TOKEN + "namespace = ['*', '!a,b']", "nothing can fit '!a,b'"),
        (TOKEN + "label = {taem = 'nlp'}", "records do not carry the label taem"),
        (f"[tokens.nlp]\ntoken = '{SECRET}'\nnamespace = 'nlp'", "Give token_env or token_file"),
        (f"[tokens.nlp]\ntoken_env = '{SECRET}'\nnamespace = 'nlp'", "the variable that token_env names is not set"),
        (f"[tokens.nlp]\ntoken_file = '{SECRET}'\nnamespace = 'nlp'", "token_file: No such file"),
        ("[tokens.nlp]\nnamespace = 'nlp'", "it needs either token_env or token_file"),
        ("[tokens.nlp]\ntoken_env = 'SHORT'\nnamespace = 'nlp'", "at least 16"),
        (f"{TOKEN}namespace = 'nlp'\n{TOKEN.replace('nlp', 'all')}everything = true", "tokens.all: its token is also"),
        (f"{TOKEN}namespace = 'nlp'\n{PROXY}[groups.a]\neverything = true", "proxy: its secret is also"),
        ("[groups.a]\neverything = true", "need each other"),
        ("[proxy]\n[groups.a]\neverything = true", "proxy: it needs either secret_env or secret_file"),
        (PROXY + "[groups.a]", "groups.a: say what it may see"),
        (PROXY + "[groups.'cn=a,ou=b']\neverything = true", "commas"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_quoted(read, text, mention):
    with pytest.raises(UsageError, match=f"^access.toml: .*{mention}") as raised:
        read(text)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("flags", "mention"), [({"allow_unauthenticated": True}, "Give one"), ({"token": SECRET}, "also another token")]
)
def test_no_other_setting_undoes_a_limit(read, flags, mention):
    with pytest.raises(UsageError, match=mention):
        read(TOKEN + "namespace = 'nlp'", **flags)
