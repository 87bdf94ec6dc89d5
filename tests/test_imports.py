"""Imports go one way, as docs/architecture.md says."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "keras_pcgan"
# Each may import those before it.
ORDER = [
    *("errors", "terminal", "files", "config", "kspace", "grid", "formats", "data", "metrics"),
    *("backend", "noise", "networks", "measurements", "objectives", "codecs", "checks", "latent"),
    *("gan", "features", "report", "sampling", "serving", "evaluation", "training", "sweeps"),
    *("cli", "__main__"),
]
MATHS = {"networks", "measurements", "objectives", "gan"}
WITHOUT_KERAS = {"formats", "data", "metrics", "report", "config", "kspace"}
MODULES = [path for path in sorted(PACKAGE.rglob("*.py")) if path != PACKAGE / "__init__.py"]


def imported(path):
    """The packages that a file imports, and the parts of ours."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                yield (prefix + alias.name).removeprefix("keras_pcgan.").split(".")[0]


def importers(forbidden):
    """Each import that `forbidden(part, name)` objects to."""
    return [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in MODULES
        for name in imported(path)
        if forbidden(path.relative_to(PACKAGE).parts[0].removesuffix(".py"), name)
    ]


@pytest.mark.parametrize(
    "forbidden",
    [
        lambda part, name: name in ORDER[ORDER.index(part) + 1 :],
        lambda part, name: part in MATHS and name in ("files", "config", "formats", "data"),
        lambda part, name: part in WITHOUT_KERAS and name == "keras",
        lambda part, name: name in ("tensorflow", "jax") and part not in ("backend", "serving"),
        lambda part, name: name == "absl" and part != "cli",
        lambda part, name: name in ("pickle", "tensorflow_gan"),
    ],
    ids=["upwards", "files in maths", "keras in data", "back end", "flags", "banned"],
)
def test_no_module_imports(forbidden):
    assert importers(forbidden) == []
