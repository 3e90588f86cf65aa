"""Structural rules that import-linter does not cover."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

from docs.make_methods import PAGE, render_page

PACKAGE = Path(__file__).parents[1] / "fsel"


def list_imported_modules(path, module_names):
    imports = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom))
    names = (
        name
        for node in imports
        for alias in node.names
        for name in (node.module, f"{node.module}.{alias.name}")
    )
    return module_names.intersection(names)


def test_modules_have_no_import_cycles():
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
        if path.stem != "__init__"
    }
    graph = {name: list_imported_modules(path, set(paths)) for name, path in paths.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(paths)


def test_the_methods_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == render_page(), "Run: python docs/make_methods.py"
