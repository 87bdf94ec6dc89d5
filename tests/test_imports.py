"""Imports go one way, as docs/architecture.md says."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "keras_pcgan"
# Each may import those before it. The files of `mri` and `storage` belong to several layers.
ORDER = [
    *("errors", "terminal", "limits", "startup", "presets", "mri", "storage", "options", "config"),
    *("storage.migrations", "kspace", "grid", "gaps", "formats", "mri.fastmri", "data"),
    "mri.scans",
    *("data.datasets", "metrics", "backend", "noise", "checks", "tensors"),
    *("mri.fourier", "mri.generator"),
    *(
        "networks",
        "latent",
        "base",
        "guides",
        "mri.measurement",
        "mri.codec",
        "measurements",
        "codecs",
    ),
    *(
        "objectives",
        "step",
        "gan",
        "model",
        "inversion",
        "report",
        "mri.report",
        "sampling",
        "mri.site",
        "sampling.job",
    ),
    *("serving", "evaluation", "training", "api", "cli", "__main__"),
]
MATHS = {"networks", "measurements", "objectives", "step", "gan", "latent", "guides"}
WITHOUT_KERAS = {"formats", "data", "metrics", "report", "config", "mri", "storage", "api"}


def layer(module):
    parts = module.split(".")
    return next((name for name in (".".join(parts[:2]), parts[0]) if name in ORDER), parts[0])


@cache
def imports():
    """The layer of each module, with each layer or outside package that it imports."""
    found = []
    for path in sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}):
        module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = ((prefix + x.name).removeprefix("keras_pcgan.") for x in node.names)
                found += [(module, layer(module), layer(name)) for name in names]
    return found


@pytest.mark.parametrize(
    "forbidden",
    [
        lambda part, name: name in ORDER[ORDER.index(part) + 1 :],
        lambda part, name: part in MATHS and name in ("storage", "config", "formats", "data"),
        lambda part, name: part in WITHOUT_KERAS and name == "keras",
        lambda part, name: name in ("tensorflow", "jax") and part not in ("backend", "serving"),
        lambda part, name: name == "absl" and part != "cli",
        lambda part, name: name in ("pickle", "tensorflow_gan"),
    ],
    ids=["upwards", "files in maths", "keras in data", "back end", "flags", "banned"],
)
def test_no_module_imports(forbidden):
    assert [(module, name) for module, part, name in imports() if forbidden(part, name)] == []


def test_private_parts_of_keras_are_used_in_one_file():
    private = re.compile(r"(?<!self)(?<!moments)(?<![\s(\[.])\._[a-z]|keras\.src")
    users = {path.name for path in PACKAGE.rglob("*.py") if private.search(path.read_text())}
    assert users == {"keras_internals.py", "tfds.py"}  # The second is TensorFlow Datasets' own.
