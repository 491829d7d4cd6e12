"""Judges an object with CEL expressions, as Flux does. The interpreter is cel-cpp."""

import difflib
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_encoders, ext_optional, ext_strings

from statusflow.custom_rules.found import BadSource
from statusflow.custom_rules.verdicts import Subject, script_error
from statusflow.ingest.fields.lenient import decode_any
from statusflow.kinds.kubernetes.words import degraded, healthy, not_observed, progressing, suspended
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

_USUAL_FIELDS = ("apiVersion", "kind", "metadata", "spec", "status")
_NAME = re.compile(r"[A-Za-z_]\w*")
_PROBLEM = re.compile(r"ERROR: <input>:(-?\d+):(-?\d+): (.*)")
# CEL's has() takes no variable. Texts and comments are matched only to be passed over.
_BARE_HAS = re.compile(
    r"""('{3}|"{3}|'|")(?:\\.|[^\\])*?\1|//[^\n]*"""
    r"|(?<![\w.])has *\( *(?P<field>spec|status) *\)",
    re.DOTALL,
)
_PRESENCE = {"spec": "has_spec_", "status": "has_status_"}
_UNDECLARED = re.compile(r"undeclared reference to '(\w+)[^']*'")
_ABSENT = re.compile(r'(?:Key not found in map : |No value with name )"?([^"]*)|Index error')
# The interpreter's own text may quote the object, so a record gets one of these.
_FAILURES = {
    "No matching overloads": "an operator or function got a value of the wrong type",
    "divide by zero": "division by zero",
    "modulus by zero": "division by zero",
    "overflow": "a number is out of range",
    "out of range": "a number is out of range",
    "Iteration budget": "it loops over too many items",
    "select": "it reads a field of something that has none",
    "conver": "a value cannot be converted",
}

# Flux has this extension, and the library lacks it.
_SETS: dict[str, Callable[[list[Any], list[Any]], bool]] = {
    "sets.contains": lambda whole, part: all(item in whole for item in part),
    "sets.equivalent": lambda one, other: all(item in one and item in other for item in (*one, *other)),
    "sets.intersects": lambda one, other: any(item in one for item in other),
}

_top_level = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Definition(msgspec.Struct, frozen=True):
    expressions: dict[str, str]
    """By the name of their field, such as `inProgress`."""
    ignore_generation: bool


@cache
def _environment(variables: tuple[str, ...] = ()) -> cel.Env:
    lists = [cel.Type.LIST, cel.Type.LIST]
    return cel.NewEnv(
        variables=dict.fromkeys(variables, cel.Type.DYN),
        extensions=[
            ext_bindings.ExtBindings(),
            ext_encoders.ExtEncoders(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
        ],
        functions=[
            cel.FunctionDecl(name, [cel.Overload(name, cel.Type.BOOL, lists, impl=function)])
            for name, function in _SETS.items()
        ],
    )


def check(source: str, *, gives_text: bool) -> None:
    """Raises `BadSource`. Flux only parses, so the type checker may object only to what can never work."""
    _compiled(source)
    source = _standard(source)
    variables: tuple[str, ...] = (*_USUAL_FIELDS, *_PRESENCE.values())
    while True:
        try:
            gives = _environment(variables).compile(source).return_type()
            break
        except RuntimeError as error:
            more = _unusual_fields(source, _problems(error))
        if not more - set(variables):
            return
        variables = (*variables, *sorted(more))
    wanted = cel.Type.STRING if gives_text else cel.Type.BOOL
    if gives != wanted and gives != cel.Type.DYN:
        raise BadSource(1, f"it must give a {wanted.name().lower()}, not {gives.name().lower()}")


def _standard(source: str) -> str:
    """Replaces `has(status)` and `has(spec)` with variables of the same length, so that an error keeps its column."""
    return _BARE_HAS.sub(lambda found: _PRESENCE.get(found["field"], found[0]).ljust(len(found[0])), source)


def _compiled(source: str) -> Any:
    """Compiles the expression as it will run, without type checks. Raises `BadSource`."""
    try:
        return _environment().compile(_standard(source), disable_check=True)
    except RuntimeError as error:
        line, column, text = _problems(error)[0]
    if column > 0:
        rest = "".join(source.split("\n")[line - 1 : line])[column - 1 :].rstrip()
        text += f", at column {column} of the expression: `{rest[:20]}`" if rest else ", at the end"
        if rest.startswith("=") and not rest.startswith("=="):
            text += ". Did you mean `==`?"
    if text.startswith("has()"):
        text += ". Write `has(status)`, `has(spec)` or `has(a.b)`; for a key `'b' in a`, for an item `size(a) > 0`"
    raise BadSource(line, text)


def _problems(error: RuntimeError) -> list[tuple[int, int, str]]:
    """Gives the line, the column and the text of each problem in a compiler's error."""
    found = [(max(1, int(line)), int(column), text) for line, column, text in _PROBLEM.findall(str(error))]
    return found or [(1, 0, "Syntax error: it is too long or too deeply nested")]


def _unusual_fields(source: str, problems: list[tuple[int, int, str]]) -> set[str]:
    """Any top-level field of an object is a variable. Raises for a name that cannot be one."""
    fields = set()
    for line, _, text in problems:
        if not (undeclared := _UNDECLARED.search(text)):
            if not re.search("overload|type|select", text) or text.startswith("Syntax"):
                raise BadSource(line, text)
        elif re.search(rf"\b{(name := undeclared[1])}\s*\(", source):
            raise BadSource(line, f"no such function: `{name}`")
        elif name in ("self", "obj", "object"):
            raise BadSource(line, f"there is no `{name}`: start with a field of the object, such as `status`")
        elif name[0].isupper():
            raise BadSource(line, f"`{name}` is no field. A text needs CEL's quotes inside YAML's: \"'{name}'\"")
        elif close := difflib.get_close_matches(name, _USUAL_FIELDS, 1, 0.8):
            raise BadSource(line, f"`{name}` is no field. Did you mean `{close[0]}`?")
        else:
            fields.add(name)
    return fields


class _Absent(Exception):
    """An expression read what the object does not have."""


class _Failure(Exception):
    """Any other error in an expression."""


class Program:
    def __init__(self, script: bytes) -> None:
        definition = msgspec.json.decode(script, type=Definition)
        self._sources = definition.expressions
        self._checks_generation = not definition.ignore_generation
        self._compiled = {name: _compiled(text) for name, text in self._sources.items()}
        self._names = {"metadata", "status", *_NAME.findall(" ".join(self._sources.values()))}
        standard = " ".join(map(_standard, self._sources.values()))
        self._presence = {variable: field for field, variable in _PRESENCE.items() if variable in standard}

    def prepare(self, subject: Subject) -> dict[str, Any]:
        """The object's top-level fields that an expression may name."""
        fields = {name: decode_any(value) for name, value in _top_level(subject.raw).items() if name in self._names}
        fields |= {"apiVersion": subject.api_version, "kind": subject.kind}
        fields |= {variable: fields.get(field) is not None for variable, field in self._presence.items()}
        return {name: value for name, value in fields.items() if value is not None}

    def run(self, fields: dict[str, Any], *_: object) -> Verdict:
        scope = _environment().Activation(fields)
        try:
            if self._optional("suspended", scope, bool):
                verdict = suspended("Suspended")
            elif self._checks_generation and (generation := _unobserved_generation(fields)) is not None:
                return not_observed(generation)
            else:
                verdict = self._decide(scope)
            reason, message = self._optional("reason", scope, str), self._optional("message", scope, str)
        except _Absent as absent:
            # Flux goes on waiting: a new object has no status yet, and controllers leave out empty fields.
            return progressing("FieldMissing", str(absent))
        except _Failure as failure:
            return script_error(str(failure))
        return Verdict(verdict.status, verdict.health, reason or verdict.reason, message or "")

    def _decide(self, scope: cel.Activation) -> Verdict:
        if self._optional("succeeded", scope, bool):
            return healthy("Completed", health=Health.SUCCEEDED)
        if self._value("inProgress", scope, bool):
            return progressing("InProgress")
        if self._value("failed", scope, bool):
            # A kind whose rule has `succeeded` runs to an end, so its failure is final. Any other kind may recover.
            return degraded("Failed", health=Health.FAILED if "succeeded" in self._compiled else Health.DEGRADED)
        if self._value("current", scope, bool):
            return healthy("Current")
        # A kind without `current` is a job, which may take days. The reason `Running` never counts as stuck.
        return progressing("InProgress" if "current" in self._compiled else "Running")

    def _optional(self, name: str, scope: cel.Activation, wanted: type) -> Any:
        try:
            return self._value(name, scope, wanted)
        except _Absent:
            return None

    def _value(self, name: str, scope: cel.Activation, wanted: type) -> Any:
        if (expression := self._compiled.get(name)) is None:
            return None
        try:
            result = expression.eval(scope)
            value, failed = result.value(), result.type() == cel.Type.ERROR
        except (RuntimeError, ValueError) as error:
            value, failed = str(error), True
        if failed and (absent := _ABSENT.search(value)):
            what = f"`{absent[1]}`" if absent[1] and absent[1] in self._sources[name] else "an item"
            raise _Absent(f"`{name}` reads {what}, which the object does not have")
        if failed:
            why = next((f": {text}" for mark, text in _FAILURES.items() if mark in value), "")
            raise _Failure(f"`{name}` cannot be evaluated{why}")
        if value is None:
            raise _Absent(f"`{name}` gives null")
        if type(value) is not wanted:
            raise _Failure(f"`{name}` must give a {'bool' if wanted is bool else 'string'}")
        return value


def _unobserved_generation(fields: dict[str, Any]) -> int | None:
    match fields:
        case {"metadata": {"generation": int(wanted)}, "status": {"observedGeneration": int(seen)}} if wanted != seen:
            return wanted
    return None
