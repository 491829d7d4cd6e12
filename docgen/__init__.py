"""Writes the reference pages of the manual from the source.

Each module here writes one page. It names the page in `PAGE`, as a path below `docs`, and returns it from `text()`.
"""

import importlib
import pkgutil
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"


def pages() -> dict[Path, str]:
    names = (found.name for found in pkgutil.iter_modules(__path__) if not found.name.startswith("_"))
    modules = (importlib.import_module(f"{__name__}.{name}") for name in names)
    return {DOCS / module.PAGE: module.text() for module in modules}
