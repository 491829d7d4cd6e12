"""An upgrade of Faust or aiokafka must not silently turn a hook into dead code."""

import ast
import inspect
import pkgutil
import textwrap

import pytest

from statusflow.worker.faust import fetching, hooks
from tests.support.programs import ROOT
from tests.worker.faust.private_names import OVERRIDES, PRIVATE_NAMES, REPLACED

LISTED = [(owner, name) for owner, names in PRIVATE_NAMES.items() for name in names]
OF_NAMED_TUPLES = ("_asdict", "_fields", "_make", "_replace")
SOURCES = sorted((ROOT / "streams").rglob("*.py"))


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in OF_NAMED_TUPLES


def defined_in(tree):
    """Methods, class attributes, and what is assigned to `self`."""
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            found.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.add(node.id)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
            found.add(node.attr)
    return found


def is_theirs(cls):
    return cls.__module__.partition(".")[0] in ("faust", "aiokafka", "mode")


def names_of(cls):
    theirs = filter(is_theirs, cls.__mro__)
    return set().union(*(defined_in(ast.parse(textwrap.dedent(inspect.getsource(base)))) for base in theirs))


@pytest.mark.parametrize(("owner", "name"), LISTED)
def test_it_is_still_there(owner, name):
    assert name in names_of(pkgutil.resolve_name(owner))


@pytest.mark.slow
def test_the_list_is_what_the_source_uses():
    used, theirs = set(), set().union(*(names_of(pkgutil.resolve_name(owner)) for owner in PRIVATE_NAMES))
    for path in SOURCES:
        tree = ast.parse(path.read_text())
        # Elsewhere `self` is an instance of our own classes alone.
        inherits, own = path.stem in ("hooks", "fetching"), defined_in(tree)
        for node in (node for node in ast.walk(tree) if isinstance(node, ast.Attribute)):
            holder = ast.unparse(node.value)
            # A name that the file defines counts as its own only on `self`, or where no class of theirs has it.
            is_own = node.attr in own and (holder == "self" or node.attr not in theirs)
            if not (is_own or holder == "os" or (holder == "self" and not inherits)):
                used.add(node.attr)

    for module in (hooks, fetching):
        for _, ours in inspect.getmembers(module, inspect.isclass):
            if ours.__module__ == module.__name__:
                used |= defined_in(ast.parse(inspect.getsource(ours))) & names_of(ours)  # overridden, or by mistake
    used -= {owner.partition(":")[2] for owner in PRIVATE_NAMES}

    assert set(filter(is_private, used)) == {name for _, name in LISTED}


def signature_of(attribute):
    """Without `self`, types and defaults. What is no function has none."""
    if not inspect.isfunction(attribute):
        return None
    parameters = (one for one in inspect.signature(attribute).parameters.values() if one.name != "self")
    bare = inspect.Signature([one.replace(annotation=one.empty, default=one.empty) for one in parameters])
    return f"{'async ' if inspect.iscoroutinefunction(attribute) else ''}def {bare}"


def written_in(cls):
    """The names in the body of a class. Its `vars` also hold what metaclasses add."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(cls))).body
    for node in definition.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign):
            yield from map(ast.unparse, node.targets)


def test_the_overrides_are_those_listed_and_what_they_override_has_its_signature():
    found = {}
    classes = [one for module in (hooks, fetching) for one in vars(module).values() if inspect.isclass(one)]
    for ours in (*classes, hooks.App.BootStrategy):
        if ours.__module__ in (hooks.__name__, fetching.__name__) and is_theirs(base := ours.__base__):
            overridden = (name for name in written_in(ours) if hasattr(base, name))
            found[f"{base.__module__}:{base.__name__}"] = {
                name: signature_of(getattr(base, name)) for name in overridden
            }

    assert found == OVERRIDES


@pytest.mark.parametrize("owner", REPLACED)
def test_what_is_replaced_is_still_there_with_its_signature(owner):
    holder = pkgutil.resolve_name(owner)
    assert {name: signature_of(getattr(holder, name)) for name in REPLACED[owner]} == REPLACED[owner]


def test_the_replacements_are_those_listed():
    holders = ("fetcher", "module", "self.transport")
    nodes = (node for module in (hooks, fetching) for node in ast.walk(ast.parse(inspect.getsource(module))))
    stores = (node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))

    assert {node.attr for node in stores if ast.unparse(node.value) in holders} == set().union(*REPLACED.values())
