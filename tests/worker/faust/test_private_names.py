"""An upgrade of Faust or aiokafka must not silently turn a hook into dead code."""

import ast
import inspect
import pkgutil
import textwrap

import pytest

from statusflow.worker.faust import fetching, hooks
from statusflow.worker.faust.private_names import PRIVATE_NAMES
from tests.support.programs import ROOT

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


def names_of(cls):
    theirs = (base for base in cls.__mro__ if base.__module__.partition(".")[0] in ("faust", "aiokafka", "mode"))
    return set().union(*(defined_in(ast.parse(textwrap.dedent(inspect.getsource(base)))) for base in theirs))


@pytest.mark.parametrize(("owner", "name"), LISTED)
def test_it_is_still_there(owner, name):
    assert name in names_of(pkgutil.resolve_name(owner))


def test_the_list_is_what_the_source_uses():
    used = set()
    for path in SOURCES:
        tree = ast.parse(path.read_text())
        # Elsewhere `self` is an instance of our own classes alone.
        known = ("os", "self") if path.stem not in ("hooks", "fetching") else ()
        reached = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
        used |= {node.attr for node in reached if ast.unparse(node.value) not in known} - defined_in(tree)

    for module in (hooks, fetching):
        for _, ours in inspect.getmembers(module, inspect.isclass):
            if ours.__module__ == module.__name__:
                used |= defined_in(ast.parse(inspect.getsource(ours))) & names_of(ours)  # overridden, or by mistake
    used -= {owner.partition(":")[2] for owner in PRIVATE_NAMES}

    assert set(filter(is_private, used)) == {name for _, name in LISTED}
