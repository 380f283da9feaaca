"""A digest of what Python source does: comments, docstrings and layout leave it unchanged."""

import ast
import warnings
from pathlib import Path
from typing import Any

from rlrepro.files import file_digest, value_digest

_SPELLING = ("kind", "type_comment", "type_ignores")


def syntax_tree(file: Path) -> ast.Module | None:
    """None for a compiled module, and for source that could not be imported anyway."""
    if file.suffix != ".py":
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # importing it gives the same warnings
            return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return None


def _does_nothing(node: Any) -> bool:
    is_bare_value = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_bare_value or isinstance(node, ast.Pass)


def _pieces(text: ast.JoinedStr) -> list[Any]:
    """Python 3.12 cuts an f-string's text in other places than 3.11 does."""
    pieces: list[Any] = [""]
    for part in text.values:
        if isinstance(part, ast.Constant):
            pieces[-1] += part.value
        else:
            pieces += [_canonical(part), ""]
    return pieces


def _canonical(node: Any) -> Any:
    """JSON data without empty fields, which is where one Python's tree differs from the next's."""
    if isinstance(node, list):
        return [_canonical(part) for part in node if not _does_nothing(part)]
    if isinstance(node, ast.JoinedStr):
        return {"f-string": _pieces(node)}
    if isinstance(node, ast.Constant):
        return {"value": hex(node.value) if type(node.value) is int else ascii(node.value)}
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _canonical(v) for name, v in ast.iter_fields(node) if name not in _SPELLING}
    return [type(node).__name__, {name: v for name, v in fields.items() if v not in (None, [])}]


def docstrings(file: Path) -> list[str | None]:
    """What `code_digest` leaves out, and a program can still read."""
    tree = syntax_tree(file)
    kinds = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    nodes = ast.walk(tree) if tree else ()
    return [ast.get_docstring(node, clean=False) for node in nodes if isinstance(node, kinds)]


def code_digest(file: Path) -> str:
    tree = syntax_tree(file)
    try:
        return value_digest(_canonical(tree)) if tree else file_digest(file)
    except RecursionError:  # a generated expression of hundreds of terms
        return file_digest(file)
