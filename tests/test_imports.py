"""The layers import only downwards, so no two folders import each other."""

import ast
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "nlsp_cli"
# Lowest first. Each may import only those before it.
LAYERS = [
    "errors",
    "phrases",
    "labels",
    "parallel",
    "bundled",
    "catalog",
    "core",
    "config",
    "reading",
    "inputs",
    "datasets",
    "models",
    "estimators",
    "evaluation",
    "forecasting",
    "outputs",
    "experiments",
    "runner",
    "batch",
    "api",
    "cli",
    "__main__",
]
WRITERS = ("nlsp_cli.outputs.folders", "nlsp_cli.outputs.figures", "matplotlib", "pathlib")
TERMINAL = ("typer", "rich")


def imports(layer):
    found = set()
    for path in [*(PACKAGE / layer).rglob("*.py"), *PACKAGE.glob(f"{layer}.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                found |= {prefix + name.name for name in node.names}
    assert found
    return found


def starting_with(layer, prefixes):
    return sorted(name for name in imports(layer) if name.startswith(prefixes))


def test_every_folder_and_module_has_a_layer():
    found = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in found} == {*LAYERS, "__init__"}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_none_above_it(layer):
    above = LAYERS[LAYERS.index(layer) + 1 :]
    assert [name for name in starting_with(layer, "nlsp_cli.") if name.split(".")[1] in above] == []


def test_the_core_needs_only_numpy_and_scipy():
    allowed = sys.stdlib_module_names - {"os", "sys", "io", "pathlib"} | {"numpy", "scipy"}
    outside = [name for name in imports("core") if name.split(".")[0] not in allowed]
    assert [name for name in outside if not name.startswith("nlsp_cli.core")] == []


@pytest.mark.parametrize("layer", ["models", "evaluation", "forecasting", "experiments"])
def test_computing_neither_draws_nor_writes(layer):
    reads_models = ["pathlib.Path"] if layer == "models" else []
    assert starting_with(layer, WRITERS) == reads_models


@pytest.mark.parametrize("layer", LAYERS)
def test_libraries_stay_in_their_layer(layer):
    barred = ["click", "matplotlib.pyplot", "statsmodels", "arch", "mlxtend", "catboost"]
    barred += [] if layer == "cli" else TERMINAL
    barred += [] if layer == "estimators" else ["sklearn"]
    assert starting_with(layer, tuple(barred)) == []


def test_the_command_line_never_imports_scikit_learn():
    script = (
        "import sys, atexit\n"
        "atexit.register(lambda: print('sklearn' in sys.modules))\n"
        "sys.argv = ['nlsp', 'compare', '--data', 'el-nino', '--members', '2', '--no-figures']\n"
        "from nlsp_cli.cli.app import main\n"
        "main()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[-1]) == (0, "False")


@pytest.mark.parametrize(
    ("words", "more"), [("ridge", []), ("checkpoint 4.3", ["pandas", "scipy"])]
)
def test_one_study_imports_nothing_that_only_others_need(words, more, nlsp):
    unused = ["nlsp_cli.batch", "nlsp_cli.outputs.report", "jinja2", "filelock", "psutil", "joblib"]
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    lines = nlsp(*words.split(), "--no-figures", "--jobs", 1, env=environment).stderr.splitlines()
    imported = {line.split("|")[-1].strip() for line in lines}
    assert imported & {"numpy", *unused, *more} == {"numpy"}


def test_a_wheel_holds_every_package():
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8"))
    folders = (path.parent.relative_to(PACKAGE.parent) for path in PACKAGE.rglob("*.py"))
    listed = project["tool"]["setuptools"]["packages"]
    assert {".".join(each.parts) for each in folders} <= set(listed)
