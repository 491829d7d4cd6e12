"""Masks the credentials in free text. Everything that statusflow stores, sends or shows passes through `mask`.

The patterns are our own. Those of secret scanners, such as detect-secrets, only flag a line of source code: they match
a private key's first line but not the key, and know nothing of signed URLs or bearer tokens.

An error's text is what people read first, so a pattern must leave ordinary errors alone. Every pattern takes time in
proportion to the text, because a cluster chooses that text.
"""

import re
from collections.abc import Callable

from statusflow.ingest.masking.secret_names import Span, is_word, looks_random, named_secrets

MASK = "***"
_PASSES = 3

_TOKENS = r"""
    (?:AKIA|ASIA)[A-Z0-9]{16}|LTAI[A-Za-z0-9]{12,}|AKID[A-Za-z0-9]{28,}           # AWS, Alibaba, Tencent
    |AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|[\w~.-]{3}\dQ~[\w~.-]{30,}  # Google, Azure
    |(?:gh[opsur]|github_pat|dckr_pat|wandb_v1|[rs]k_live|whsec)_[\w-]{20,}|(?:hf|npm|api_org)_[A-Za-z0-9]{30,}
    |(?:glpat|xox[abeprs]|xapp|nvapi|pypi|sk)-(?=[\w-]{0,64}[A-Z]|[0-9a-f]{32}\b)[\w-]{20,}  # a name has no capitals
    |dapi[0-9a-f]{32}|hv[sb]\.[\w-]{20,}
    |eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w.-]*+                                          # a JWT
    |LS0tLS1CRUdJTi[\w+/=]{40,}                                                   # a PEM file in base64
"""
# A command is printed as a line, or as a list of quoted words.
_NEXT = r"""(?:\ ['"]?|['"],\ ?['"])"""
_LATER = r"""[^\n]{0,200}?[\ '"]"""


def _is_aws_secret_key(text: str) -> bool:
    """Such a key has no prefix. A git commit is as long but has no capitals, and a path or a reason has only a few."""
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
        (r"(?i:%3A%2F%2F[\w.-]{0,256}+%3A(?P<secret>[\w.%~-]{1,256})%40)", _always),
        # A token in the place of a URL's user, and a password in an address without a scheme.
        (r"https?://(?P<secret>[\w.~%+=-]{16,1024}+)(?:@|:(?:\*\*\*)?@)", lambda text: not is_word(text)),
        (r"(?<![\w-])[\w-]{1,64}+:(?P<secret>[^\s\"'/]{8,256})@[\w.-]{1,256}:\d", looks_random),
        (r"jdbc:oracle:\w{1,16}:\w{1,64}/(?P<secret>[^\s\"']{1,256})@", _always),
        (r"(?<![\w-])[\w-]{1,64}+:(?P<secret>[^\s\"']{1,256})@(?:tcp|unix)\(", _always),
        (
            rf"(?<![\w-])(?:-u|--user)(?:=|{_NEXT})[^\s:'\"]{{1,128}}+:(?P<secret>[^\s\"']++)",
            lambda text: not text.isdigit(),
        ),
        # Commands that take a credential with no name.
        (rf"\b(?:mysql|mysqldump|mariadb)\b{_LATER}-p(?P<secret>[^\s\"']++)", _always),
        (rf"\b(?:(?:login|sshpass)\b{_LATER}-p|redis-cli\b{_LATER}-a){_NEXT}(?P<secret>[^\s\"']++)", _always),
        (rf"(?:\blogin{_NEXT}|(?i:key|token)\ provided:\ )(?P<secret>[\w-]{{8,}}+)", looks_random),
        # Pydantic names the field in one line, and quotes its value in the next.
        (r"(?i:password|token|secret|key)\n[^\n]{0,300}?input_value=(?P<secret>[^\n]{1,256}?),\ input_type=", _always),
        # A signed query, and the path of a chat's webhook.
        (
            r"""(?i:(?:[?&]|&amp;|\\u0026)[\w.-]{0,40}?(?:sig|key|code|hmac))=(?P<secret>[^\s&"'\\]{8,}+)""",
            lambda text: not re.fullmatch(r"[\w/-]+\.[a-z]{2,11}", text),  # the key of an object in a bucket
        ),
        (r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]++)", _always),
        (
            r"(?:/services/(?=T[A-Z0-9]+/B)|/bot(?=\d+:)|conda[\w.]{0,16}/t/)(?P<secret>[\w:-]++(?:/B\w++/\w++)?)",
            _always,
        ),
        (r"(?i:\bbearer)\ (?P<secret>[\w+/.~=-]{8,}+)", lambda text: not (is_word(text) or "realm=" in text)),
        (rf"(?<![\w-])(?P<secret>{_TOKENS})", _always),
        (r"(?<![\w+/.-])(?P<secret>[A-Za-z0-9+/]{40})(?![\w+/=-])", _is_aws_secret_key),
    ]
]
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_may_hold_a_secret = re.compile(
    r"(?i)[@=%]|-[upa]|key|token|secret|pass|pwd|auth|cred|sig|cookie|dsn|string|bearer|hooks|/bot|/t/|/services/|[\w+/.~-]{16}"
).search


def mask(text: str) -> str:
    """The text with `***` in place of each credential, and without colours. Masking it again changes nothing."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)  # a logger puts these between a name and its value
    if not _may_hold_a_secret(text):
        return text
    # A mask can change how the text around it reads. Text that had none is the usual case, and takes one pass.
    for _ in range(_PASSES):
        if text == (text := _masked_once(text)):
            break
    return text


def _masked_once(text: str) -> str:
    for pattern, is_secret in _PATTERNS:
        if pattern.search(text):
            text = _replaced(
                text, [found.span("secret") for found in pattern.finditer(text) if is_secret(found["secret"])]
            )
    return _replaced(text, list(named_secrets(text)))


def _replaced(text: str, spans: list[Span]) -> str:
    starts = [0, *(end for _, end in spans)]
    ends = [*(start for start, _ in spans), len(text)]
    return MASK.join(text[start:end] for start, end in zip(starts, ends, strict=True))
