"""The layers import only downwards."""

import ast
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "nlsp_cli"
WRITERS = (
    "nlsp_cli.outputs.folders",
    "nlsp_cli.outputs.drawing",
    "nlsp_cli.runner",
    "nlsp_cli.batch",
)
TERMINAL = ("typer", "rich", "click", "nlsp_cli.cli")
PEERS = ("sklearn", "statsmodels", "arch", "mlxtend")


def imports(layer):
    found = set()
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                found |= {prefix + name.name for name in node.names}
    assert found
    return found


def test_the_core_needs_only_numpy_and_scipy():
    outside = {
        name for name in imports("core") if name.split(".")[0] not in sys.stdlib_module_names
    }
    assert [
        name for name in outside if not name.startswith(("numpy", "scipy", "nlsp_cli.core"))
    ] == []
    assert [
        name for name in imports("core") if name.startswith(("os", "sys", "io", "pathlib"))
    ] == []


@pytest.mark.parametrize(
    ("layer", "forbidden"),
    [
        ("experiments", (*TERMINAL, *WRITERS, "matplotlib", "pathlib")),
        ("models", (*TERMINAL, "pandas", "nlsp_cli.outputs", "nlsp_cli.studies")),
        ("reading", (*TERMINAL, "nlsp_cli.outputs", "nlsp_cli.studies")),
        ("outputs", (*TERMINAL, "matplotlib.pyplot", "nlsp_cli.studies")),
        ("batch", TERMINAL),
        (".", (*PEERS, "click")),
    ],
)
def test_layers(layer, forbidden):
    assert [name for name in imports(layer) if name.startswith(forbidden)] == []
