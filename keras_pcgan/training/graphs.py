"""A network's graph as JSON, so that a run resumes even if the code that built it has changed."""

import json
import re
from contextlib import suppress
from typing import Any

import keras

from keras_pcgan.backend.keras_internals import is_built_in
from keras_pcgan.errors import InputError
from keras_pcgan.model.vetting import check_layers

type Graph = dict[str, Any]


def graph_of(network: keras.Model) -> Graph | None:
    """Returns the graph, or None if only the network's own code can build it, as with a Lambda."""
    with suppress(Exception):  # A layer that cannot describe itself may raise anything.
        graph = json.loads(json.dumps(keras.saving.serialize_keras_object(network)))
        check_layers(graph, network.name)
        return graph if is_built_in(network) else None
    return None


def network_from(graph: Graph, precision: str) -> keras.Model:
    """Builds a network with new weights. Layers that were stored in bfloat16 get `precision`."""
    text = json.dumps(graph)
    if precision == "float32":
        text = re.sub(r'"(mixed_)?bfloat16"', '"float32"', text)
    check_layers(graph := json.loads(text), "The run's network")
    try:
        return keras.saving.deserialize_keras_object(graph, safe_mode=True)
    except Exception as error:  # Layers raise any type of error, and may quote the whole graph.
        raise InputError(f"Keras cannot build the run's network: {error!s:.600}") from error
