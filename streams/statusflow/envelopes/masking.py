"""Masks the credentials in free text. Everything that statusflow stores, sends or shows passes through `mask`.

The patterns are our own. Those of secret scanners, such as detect-secrets, only flag a line of source code: they match
a private key's first line but not the key, and know nothing of signed URLs or bearer tokens.

An error's text is what people read first, so a pattern must leave ordinary errors alone. Every pattern takes time in
proportion to the text, because a cluster chooses that text.
"""

import re
from collections.abc import Callable

MASK = "***"

_SECRET_NAME = r"""
    pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|auth(?:orization)?|cookie|signature|dsn
    |(?:api|access|account|app|auth|client|encryption|license|master|private|secret|signing|subscription)[-_. ]?key
    (?:[-_]?(?:id|data))?|secret[-_]?(?:id|value)|connection[-_]?string
"""
_secret_name = re.compile(rf"(?ix)(?:{_SECRET_NAME})$").search
# A language model's tokens, a page of a list, a way round, and the name of a Kubernetes Secret.
_harmless_name = re.compile(
    r"(?i)(?:\b|_)(?:pad|eos|bos|unk|sep|cls|mask|stop|per|next|page|continue|continuation)[-_]?token$"
    r"|(?:by|com|sur|forward[-_]?|backward[-_]?)pass$|(?:pull|tls)[-_]?secret$"
).search
_is_placeholder = re.compile(
    r"(?i)true|false|yes|no|none|null|nil|\*+|<[\w -]*>|\[[a-z]+\]|\$\{?\(?\w+\)?\}?|\.\.\.|"
).fullmatch
_is_word = re.compile(r"[A-Za-z]+(?:['-][A-Za-z]+)*[.!]?").fullmatch
_is_kubernetes_name = re.compile(r"[a-z0-9][a-z0-9./-]*").fullmatch

# A value without quotes ends at a space, or where the next pair of a query or a connection string begins.
_BARE = r"""(?:(?!&[\w.-]{1,64}=|;[\w\ ]{0,64}=|[,;]\w{1,64}:|\\[n"u])[^\s"'`])"""
_rest_of_value = re.compile(rf"{_BARE}*+").match
_ASSIGNMENT = re.compile(
    rf"""(?ix)
    (?<![\w.-])(?P<name>[\w.-]{{0,96}}?(?:{_SECRET_NAME}))(?P<name_quote>\\{{0,3}}["'])?
    (?P<link>[ \t]{{0,8}}(?:=>?|:)[ \t]{{0,8}}|,\ ?(?=\\{{0,3}}["'])|\ is\ |\ )
    (?P<scheme>(?:bearer|basic|token|digest|negotiate|apikey)\ (?=[\w+/.=-]{{8}}|\*\*\*))?
    (?=(?P<quote>\\{{0,3}}["'])(?P<quoted>(?:(?!(?P=quote))[^\n])*+)|(?P<bare>{_BARE}{{1,64}}+))
    """
)
_CLOSERS = ",;.)]}>"

_TOKENS = r"""
    (?:AKIA|ASIA)[A-Z0-9]{16}|LTAI[A-Za-z0-9]{12,}|AKID[A-Za-z0-9]{28,}           # AWS, Alibaba, Tencent
    |AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|[\w~.-]{3}\dQ~[\w~.-]{30,}  # Google, Azure
    |(?:gh[opsur]|github_pat|dckr_pat|wandb_v1|[rs]k_live|whsec)_[\w-]{20,}|(?:hf|npm|api_org)_[A-Za-z0-9]{30,}
    |(?:glpat|xox[abeprs]|xapp|nvapi|pypi|sk)-(?=[\w-]{0,64}[A-Z]|[0-9a-f]{32}\b)[\w-]{20,}  # a name has no capitals
    |dapi[0-9a-f]{32}|hv[sb]\.[\w-]{20,}
    |eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w.-]*+                                          # a JWT
    |LS0tLS1CRUdJTi[\w+/=]{40,}                                                   # a PEM file in base64
"""


def _looks_random(text: str) -> bool:
    has_case_and_digit = all(re.search(kind, text) for kind in ("[a-z]", "[A-Z]", r"\d"))
    return (len(text) >= 8 and has_case_and_digit and "/" not in text[:1]) or bool(re.fullmatch("[0-9a-f]{32,}", text))


def _is_aws_secret_key(text: str) -> bool:
    """It has no prefix. A git commit is as long, but has no capitals; a path or a reason has few."""
    capitals, small = sum(map(str.isupper, text)), sum(map(str.islower, text))
    return capitals >= 10 and small >= 8 and not text.isalpha()


def _always(text: str) -> bool:
    return True


_PATTERNS: list[tuple[re.Pattern[str], Callable[[str], bool]]] = [
    (re.compile(pattern, re.VERBOSE), is_secret)
    for pattern, is_secret in [
        # A private key, up to its last line or to where the text was cut off.
        (r"-----BEGIN[A-Z0-9\ ]{0,40}PRIVATE\ KEY[A-Z\ ]{0,8}-----(?P<secret>(?s:.+?))(?=-----END|\Z)", _always),
        # A password in a URL. It may hold any character, but a port is all digits and an image's digest follows an @.
        (r"""://[^\s:/"']{0,256}+:(?!\d++[/?\#])(?P<secret>[^\s"]{1,1024})@(?!sha\d+:)""", _always),
        (r"https?://(?P<secret>[\w.~%+=-]{16,1024}+)@", _always),
        (r"(?<![\w-])[\w-]{1,64}+:(?P<secret>[^\s\"']{1,256})@(?:tcp|unix)\(", _always),
        (r"(?<![\w-])(?:-u|--user)[\ =]['\"]?[^\s:]{1,128}+:(?P<secret>[^\s\"']++)", lambda text: not text.isdigit()),
        # A signed query, and the path of a chat's webhook.
        (
            r"""(?i:(?:[?&]|&amp;|\\u0026)[\w.-]{0,40}?(?:sig|key|code|hmac))=(?P<secret>[^\s&"'\\]{8,}+)""",
            _always,
        ),
        (r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]++)", _always),
        (r"(?i:\bbearer)\ (?P<secret>[\w+/.~=-]{8,}+)", lambda text: not (_is_word(text) or "realm=" in text)),
        (rf"(?<![\w-])(?P<secret>{_TOKENS})", _always),
        (r"(?<![\w+/.-])(?P<secret>[A-Za-z0-9+/]{40})(?![\w+/=-])", _is_aws_secret_key),
    ]
]
_may_hold_a_secret = re.compile(
    r"(?i)[@=]|-u|key|token|secret|pass|pwd|auth|cred|sig|cookie|dsn|string|bearer|hooks|[\w+/.~-]{16}"
).search


def mask(text: str) -> str:
    """The text with `***` in place of each credential. Masking it again changes nothing."""
    if not _may_hold_a_secret(text):
        return text
    for pattern, is_secret in _PATTERNS:
        text = _replaced(text, [found.span("secret") for found in pattern.finditer(text) if is_secret(found["secret"])])
    return _replaced(text, _assigned_secrets(text))


def is_secret_field(name: str, value: str) -> bool:
    """Whether a field of this name holds a credential, and not just the name of a Secret."""
    if not _secret_name(name[-64:]) or _harmless_name(name[-64:]) or _is_placeholder(value):
        return False
    if name.lower().endswith("pwd"):
        return not value.startswith("/")  # the shell's working directory
    if _is_word(value) and not re.search("(?i)pass|secret|token|key", name[-64:]):
        return False  # a state, such as `auth: Enabled`
    return not ((name == "secret" or name.endswith("Secret")) and "client" not in name and _is_kubernetes_name(value))


def _assigned_secrets(text: str) -> list[tuple[int, int]]:
    """Where the values are in `password=x`, `"token": "x"`, `--api-key x` and the like."""
    spans: list[tuple[int, int]] = []
    position = 0
    while found := _ASSIGNMENT.search(text, position):
        position = found.end()
        if not _assigns_a_secret(found):
            continue
        start, position = found.span("quoted" if found["quote"] else "bare")
        if not found["quote"] and (rest := _rest_of_value(text, position)):
            position = start + len(text[start : rest.end()].rstrip(_CLOSERS))
        spans.append((start, position))
    return spans


def _assigns_a_secret(found: re.Match[str]) -> bool:
    name, link, bare = found["name"], found["link"], found["bare"]
    value = bare.rstrip(_CLOSERS) if bare else found["quoted"]
    if (bare and _is_placeholder(bare)) or not is_secret_field(name, (found["scheme"] or "") + value):
        return False
    if "=" in link or (":" in link and (found["quote"] or found["scheme"])):
        return True
    if ":" not in link:
        return not value.startswith("-") if name.startswith("--") else _looks_random(value)
    # Go's errors are chains such as `failed to fetch token: unexpected status`, so the value has to decide.
    if bare.endswith(":") or value.startswith(("/", "http")):
        return False
    if not _is_word(value):
        return len(value) >= 6
    following = found.string[found.end("bare") : found.end("bare") + 2]
    ends_the_line = not following.strip(" \"'") or following[0] == "\n"
    return ends_the_line and not found["name_quote"] and bool(re.search("(?i)pass|_", name))


def _replaced(text: str, spans: list[tuple[int, int]]) -> str:
    starts = [0, *(end for _, end in spans)]
    ends = [*(start for start, _ in spans), len(text)]
    return MASK.join(text[start:end] for start, end in zip(starts, ends, strict=True))
