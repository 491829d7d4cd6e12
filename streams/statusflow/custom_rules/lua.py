"""Judges an object with one of Argo CD's health scripts. `sandbox.lua` is what the script sees."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import unquote

from statusflow.custom_rules.found import BadSource
from statusflow.custom_rules.verdicts import HINT, TOO_BIG, TOO_LONG, Limits, Overrun, Subject, script_error
from statusflow.ingest.fields.lenient import decode_any
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

# Argo CD's interpreter takes `goto`, as 5.2 does, and unknown escapes, as 5.1 does.
_DIALECTS = ("lupa.lua52", "lupa.lua51")
_HEALTH = {word: Health(word) for word in ("Healthy", "Progressing", "Degraded", "Suspended", "Unknown")}
_HEALTH["Missing"] = Health.UNKNOWN

_SHAPE = 'a table such as {status = "Healthy", message = "..."}'
_WORDS = f"`status` must be exactly one of {', '.join(_HEALTH)}"
_WHY_EMPTY = {
    "nothing": f"The script returned nothing. Is a `return` missing? It must return {_SHAPE}",
    "no fields": f"The script returned an empty table. {_WORDS}",
    "list": f"The script returned a list. It must return {_SHAPE}",
}

_POSITION = re.compile(r"health\.lua:(\d+): ")
_LITERAL = re.compile(r""""([^"\\\n]+)|'([^'\\\n]+)""")
# Any null that does not directly follow a key may be in a list. A false alarm costs only time.
_null_in_list = re.compile(rb'null(?<!":null)(?<!": null)').search


def _runtime(dialect: ModuleType, **options: Any) -> Any:
    return dialect.LuaRuntime(register_eval=False, register_builtins=False, **options)


@cache
def _compiler(dialect: str) -> Callable[[bytes], bytes | None]:
    compiler: Callable[[bytes], bytes | None] = _runtime(import_module(dialect), encoding=None).execute(
        b"return function(source) local _, problem = (loadstring or load)(source, '=health.lua') return problem end"
    )
    return compiler


def check(source: bytes) -> str:
    """Finds the dialect in which the script compiles, without running it. Raises `BadSource`."""
    if source.startswith(b"\x1b"):
        raise BadSource(1, "this is compiled Lua: give the source")
    problems = []
    for dialect in _DIALECTS:
        if (problem := _compiler(dialect)(source)) is None:
            return dialect
        text = problem.decode(errors="replace")
        position = _POSITION.match(text)
        problems.append(BadSource(int(position[1]), text[position.end() :]) if position else BadSource(1, text))
    # The dialect that got further is the one that the script is written in.
    raise max(problems, key=lambda bad: bad.line)


class Program:
    def __init__(self, script: bytes) -> None:
        self._script = script
        self._dialect = import_module(check(script))
        self._start()

    def _start(self) -> None:
        self._lua = _runtime(self._dialect, max_memory=0)
        self._run = self._lua.execute(Path(__file__).with_name("sandbox.lua").read_bytes(), self._script)

    def prepare(self, subject: Subject) -> Any:
        """Converts the object to a Lua table. Its size does not count against the script."""
        self._lua.set_max_memory(0)
        whole = decode_any(subject.raw) | {"apiVersion": subject.api_version, "kind": subject.kind}
        if not _null_in_list(subject.raw):
            with suppress(OverflowError):
                return self._lua.table_from(whole, recursive=True)
        return self._lua.table_from(_tidied(whole), recursive=True)

    def run(self, table: Any, time: float, limits: Limits) -> Verdict:
        self._lua.set_max_memory(self._lua.get_memory_used() + limits.lua_bytes)
        try:
            how, *texts = self._run(table, int(time), limits.lua_instructions)
        except self._dialect.LuaMemoryError:
            how, texts = "error", ["not enough memory", "", ""]
        finally:
            self._lua.set_max_memory(0)
        first, message, reason = map(unquote, texts)
        if first == "not enough memory" and how in ("error", "raised"):
            self._start()
            raise Overrun(TOO_BIG)

        match how:
            case "table" if first in _HEALTH:
                return Verdict(first, _HEALTH[first], reason or first, message)
            case "table":
                return script_error("Lua returned an invalid health status", _WORDS)
            case "empty":
                hint = _WHY_EMPTY.get(first) or f"`message` must be a string, not a {message}, or `status` is ignored"
                return Verdict("Unknown", Health.UNKNOWN, "NoStatus", "", {HINT: hint})
            case "type":
                return script_error(f"expect table output from Lua script, not {first}", f"It must return {_SHAPE}")
            case "function":
                return script_error("Lua returned a table that holds a function")
            case "overran":
                raise Overrun(TOO_LONG)
        return script_error(self._error_text(first, raised=how == "raised"))

    def _error_text(self, text: str, *, raised: bool) -> str:
        """Gives the error's line and cause, without anything that came from the object."""
        source = self._script.decode(errors="replace")
        position = _POSITION.match(text)
        place, text = (position[0], text[position.end() :]) if position else ("health.lua: ", text)
        if not raised:
            return place + _without_values(re.sub(r"^\[string .*?\]:\d+: ", "", text), source)
        literals = ("assertion failed!", *("".join(found) for found in _LITERAL.findall(source)))
        own = max((literal for literal in literals if text.startswith(literal)), key=len, default="")
        return place + ("the script raised an error" if not own else own if own == text else f"{own}...")


def _without_values(text: str, source: str) -> str:
    """Lua quotes both names and values. The text ends at the first quotation that is not a name in the script."""
    for quoted in re.finditer(r"'([^']*)'?", text):
        if quoted[1] != "?" and not (quoted[1].isidentifier() and quoted[1] in source):
            return text[: quoted.start()].rstrip()
    return text


def _tidied(value: Any) -> Any:
    """Argo CD drops a null from a list, and closes the gap. Lua's numbers are floats."""
    if isinstance(value, dict):
        return {key: _tidied(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_tidied(item) for item in value if item is not None]
    return float(str(value)) if type(value) is int and abs(value) >= 2**53 else value
