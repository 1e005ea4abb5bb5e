"""Imports run one way: each part uses only the parts in the layers below it."""

import ast
from pathlib import Path

import noneof

SOURCE = Path(noneof.__file__).parent
LAYERS = [
    "errors",
    "support verdict demo",
    "scorers calibration metrics features",
    "config",
    "inputs pooling judging",
    "encoding dataset",
    "extractor",
    "training fitted",
    "evaluation storage",
    "fitting insight",
    "detector",
    "sklearn study batch server",
    "cli",
    "__main__ __init__",
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts.split()}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            above = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            paths = ((above + alias.name).lower().split(".") for alias in node.names)
            yield from (
                path[1] for path in paths if path[0] == "noneof" and path[1] != "__version__"
            )


def test_imports_run_one_way():
    edges = {
        (file.relative_to(SOURCE).parts[0].removesuffix(".py"), used)
        for file in SOURCE.rglob("*.py")
        for used in imports(file)
    }
    assert ("server", "detector") in edges
    assert [(a, b) for a, b in edges if a != b and LEVEL[a] <= LEVEL[b]] == []
