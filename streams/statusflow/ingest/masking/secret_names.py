"""Finds the credentials that a text gives a name to, as in `password=x`, `"token": "x"` and `--api-key x`.

Errors use the same words in prose: `failed to fetch token: unexpected status`. So the looser the form, the more the
value itself must look like a credential.
"""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_SECRET_NAME = r"""
    pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|auth(?:orization)?|cookie|signature|dsn
    |(?:api|access|account|app|auth|client|encryption|license|master|private|secret|signing|subscription)[-_. ]?key
    (?:[-_]?(?:id|data))?|secret[-_]?(?:id|value)|connection[-_]?string
    |(?-i:[A-Z]_KEY)|account\.key\.[\w.-]{1,128}
"""
_secret_name = re.compile(rf"(?ix)(?:{_SECRET_NAME})$").search
# These name a language model's tokens, a page of a list, words such as `bypass`, or a Kubernetes Secret.
_harmless_name = re.compile(
    r"(?i)(?:\b|_)(?:pad|eos|bos|unk|sep|cls|mask|stop|per|next|first|page|continue|continuation)[-_]?token$"
    r"|(?:by|com|sur|forward[-_]?|backward[-_]?)pass$|(?:pull|tls)[-_]?secret$"
).search
_is_placeholder = re.compile(
    r"(?i:true|false|yes|no|none|null|nil)|\*+|<[\w -]*>|\[[A-Za-z]+\]|\$[{(]?[A-Z_]+[)}]?|\W{0,3}"
).fullmatch
_is_path = re.compile(r"(?:/[\w.-]+){2,}|/[a-z]+").fullmatch
_is_count = re.compile(r"[\d.]{1,6}[a-z%]{0,2}").fullmatch
_is_tag_or_port = re.compile(r"v?\d+[.-][\w.@:-]+|\d{2,5}(?:[/:].*)?|latest").fullmatch
_is_kubernetes_name = re.compile(r"[a-z0-9][a-z0-9./-]*").fullmatch
is_word = re.compile(r"[A-Za-z]+(?:['-][A-Za-z]+)*[.!]?").fullmatch

_QUOTE = r"""\\{0,3}["']"""
# A value without quotes ends at a space, or where the next pair of a query or a connection string begins.
_BARE = r"""(?:(?!&[\w.-]{1,64}=|;[\w\ ]{0,64}=|[,;]\w{1,64}:|\\[n"u]|</)[^\s"'`])"""
_rest_of_value = re.compile(rf"{_BARE}*+").match
_ASSIGNMENT = re.compile(
    rf"""(?ix)
    (?<![\w.-])(?P<name>[\w.-]{{0,96}}?(?:{_SECRET_NAME}))(?P<name_quote>{_QUOTE})?
    (?:(?P<pair>,\ ?(?:{_QUOTE})?value(?:{_QUOTE})?:\ ?|>(?=[^<\n]{{1,256}}</))  # a variable in a Pod's spec; XML
      |(?P<link>[ \t]{{0,8}}(?:=>?|:)[ \t]{{0,8}}|,\ ?(?={_QUOTE})|\ is\ |\ ))
    (?:\({_QUOTE}[\w.@-]{{1,64}}{_QUOTE},\ ?|\[(?![a-z]+\])|b(?={_QUOTE}))?      # a user beside it, a list, or bytes
    (?P<scheme>(?:bearer|basic|token|digest|negotiate|apikey)\ (?=[\w+/.=-]{{8}}|\*\*\*))?
    (?=(?P<quote>{_QUOTE})(?P<quoted>(?:(?!(?P=quote))[^\n])*+)|(?P<bare>{_BARE}{{1,64}}+))
    """
)
_CLOSERS = ",;.)]}>"


def named_secrets(text: str) -> Iterator[Span]:
    position = 0
    while found := _ASSIGNMENT.search(text, position):
        position = found.end()
        if not _assigns_a_secret(found):
            position = found.end("name")
            continue
        start, position = found.span("quoted" if found["quote"] else "bare")
        if not found["quote"] and (rest := _rest_of_value(text, position)):
            position = start + len(text[start : rest.end()].rstrip(_CLOSERS))
        yield start, position


def is_secret_field(name: str, value: str) -> bool:
    """Whether a field of this name holds a credential, and not just the name of a Secret or the path of a file."""
    name = name[-160:]
    if not _secret_name(name) or _harmless_name(name) or _is_placeholder(value) or _is_path(value):
        return False
    if is_word(value) and not re.search("(?i)pass|pwd|secret|token|key", name):
        return False  # a state, such as `auth: Enabled`
    if _is_count(value) and name.lower() in ("pass", "token"):
        return False
    return not ((name == "secret" or name.endswith("Secret")) and "client" not in name and _is_kubernetes_name(value))


def looks_random(text: str) -> bool:
    has_case_and_digit = all(re.search(kind, text) for kind in ("[a-z]", "[A-Z]", r"\d"))
    return (len(text) >= 8 and has_case_and_digit) or bool(re.fullmatch("[0-9a-f]{32,}", text))


def _assigns_a_secret(found: re.Match[str]) -> bool:
    name, link, bare = found["name"], found["link"], found["bare"]
    value = bare.rstrip(_CLOSERS) if bare else found["quoted"]
    if (bare and _is_placeholder(bare)) or not is_secret_field(name, (found["scheme"] or "") + value):
        return False
    if found["pair"] or "=" in link or (":" in link and (found["quote"] or found["scheme"])):
        return True
    if ":" in link:
        return _follows_a_colon(found, value)
    if name.startswith("--") and not value.startswith("-"):
        # A usage message names flags too: `--token TOKEN`, `--token must be set`.
        return bool(found["quote"] or not is_word(value) or not (value.isupper() or _goes_on_in_words(found)))
    return looks_random(value)


def _follows_a_colon(found: re.Match[str], value: str) -> bool:
    before = found.string[max(found.start() - 1, 0) : found.start()]
    if found["link"] == ":" and not found["name_quote"] and (before in ("/", ":") or _is_tag_or_port(value)):
        return False  # an image and its tag, a host and its port, or a part of an ARN
    if found["bare"].endswith(":") or value.startswith("http"):
        return False
    if not is_word(value):
        return len(value) >= 6
    return not (_goes_on_in_words(found) or found["name_quote"]) and bool(re.search("(?i)pass|_", found["name"]))


def _goes_on_in_words(found: re.Match[str]) -> bool:
    following = found.string[found.end("bare") : found.end("bare") + 2]
    return found["link"] == " is " or (following[:1] == " " and following[1:].isalpha())
