"""What a model's file may ask Keras to build: layers that only compute, and registered objects.

Keras's safe mode alone would still import modules that the file names, and build layers that open
other files.
"""

import sys
from collections.abc import Iterator
from typing import Any

import keras

from keras_pcgan.backend.keras_internals import SOURCE_PACKAGE
from keras_pcgan.errors import InputError

_PLAIN_VALUES = tuple(
    f"__{name}__"
    for name in ("keras_tensor", "tensor", "numpy", "tuple", "slice", "ellipsis", "bytes")
)
# An object is judged by the module in which Keras defines it. The longest matching prefix decides.
_IS_ALLOWED = {
    "activations": True,
    "constraints": True,
    "dtype_policies": True,
    "initializers": True,
    "layers": True,
    "layers.core.lambda_layer": False,
    "layers.preprocessing": False,  # Look-up layers read vocabularies from any path.
    "layers.preprocessing.image_preprocessing": True,
    "layers.preprocessing.normalization": True,
    "layers.preprocessing.rescaling": True,
    "losses": True,
    "metrics": True,
    "models.functional": True,
    "models.sequential": True,
    "ops": True,
    "optimizers": True,
    "regularizers": True,
}


def check_layers(config: dict[str, Any], source: object) -> None:
    """Refuses a model's `config.json` if it names an object that is not allowed or registered."""
    # The model's own optimiser and loss are never built, so they may be anything.
    for entry in _entries(config | {"compile_config": None}):
        is_function = entry["class_name"] == "function"
        name = entry["config"] if is_function else entry["class_name"]
        registered_name = name if is_function else entry.get("registered_name")
        # Without a module, Keras would load the entry by its legacy route, which has no safe mode.
        is_registered = "module" in entry and keras.saving.get_registered_object(registered_name)
        if not (is_registered or _only_computes(entry.get("module"), name, is_function)):
            raise InputError(
                f"{source} needs {name!r}, and a model may hold only those of Keras's layers that "
                "run no stored code and open no files. Code of your own must be registered with "
                "keras.saving.register_keras_serializable, and imported before loading."
            )


def _entries(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        if "class_name" in node and node["class_name"] not in _PLAIN_VALUES:
            yield node
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from _entries(child)


def _only_computes(module: str | None, name: str, is_function: bool) -> bool:
    if module is None or module.split(".")[0] != "keras" or module not in sys.modules:
        return False
    found = vars(sys.modules[module]).get(name)
    home = f"{getattr(found, '__module__', '')}."
    prefixes = [prefix for prefix in _IS_ALLOWED if home.startswith(f"{SOURCE_PACKAGE}.{prefix}.")]
    is_of_its_kind = isinstance(found, type) != is_function
    return is_of_its_kind and bool(prefixes) and _IS_ALLOWED[max(prefixes, key=len)]
