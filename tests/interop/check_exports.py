"""Loads exports as a server does, and compares their answers with those recorded from Keras.

    python check_exports.py FOLDER [--protos]

It imports only TensorFlow and NumPy, so it also runs in the older environment. With --protos it
parses the warm-up requests as TF Serving's own messages, and replays them.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

FORBIDDEN = ("Xla", "Random", "PyFunc")


def check(export, calls, with_protos):
    loaded = tf.saved_model.load(str(export))
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        meta = tf.compat.v1.saved_model.load(session, ["serve"], str(export))

        def serve(name, inputs):
            signature = meta.signature_def[name]
            feed = {signature.inputs[key].name: value for key, value in inputs.items()}
            return session.run(signature.outputs["image"].name, feed)

        served = [serve(name, inputs) for name, inputs, _ in calls]
        if with_protos:
            replayed = [name for name, inputs in warm_up(export) if serve(name, inputs).size]
            assert sorted(replayed) == sorted(loaded.signatures), replayed
    for (name, inputs, expected), from_session in zip(calls, served, strict=True):
        tensors = {key: tf.constant(value) for key, value in inputs.items()}
        tolerance = 1e-5 * max(1, np.abs(expected).max())
        for image in (from_session, loaded.signatures[name](**tensors)["image"].numpy()):
            assert image.dtype == np.float32
            np.testing.assert_allclose(
                image, expected, rtol=0, atol=tolerance, err_msg=f"{export} {name}"
            )
    check_graph(meta)


def check_graph(meta):
    functions = meta.graph_def.library.function
    for node in (*meta.graph_def.node, *(node for body in functions for node in body.node_def)):
        assert not any(word in node.op for word in FORBIDDEN), node.op
        assert "_XlaMustCompile" not in node.attr or not node.attr["_XlaMustCompile"].b
    for name in {"serving_default", "sample", "sample_guided"} & set(meta.signature_def):
        signature = meta.signature_def[name]
        for tensor in (*signature.inputs.values(), *signature.outputs.values()):
            assert tensor.tensor_shape.dim[0].size == -1, tensor


def warm_up(export):
    from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

    path = str(export / "assets.extra" / "tf_serving_warmup_requests")
    for record in tf.compat.v1.io.tf_record_iterator(path):
        request = PredictionLog.FromString(record).predict_log.request
        inputs = {key: tf.make_ndarray(tensor) for key, tensor in request.inputs.items()}
        yield request.model_spec.signature_name, inputs


def recorded_calls(folder):
    for path in sorted(folder.glob("*.npz")):
        inputs = dict(np.load(path))
        yield path.stem.split("-")[0], inputs, inputs.pop("image")


if __name__ == "__main__":
    exports = sorted(Path(sys.argv[1]).glob("*/1"))
    assert exports
    for export in exports:
        calls = list(recorded_calls(export.parent))
        assert len(calls) == (6 if export.parent.name == "guided" else 4)
        check(export, calls, "--protos" in sys.argv)
    assert "keras_pcgan" not in sys.modules
    print(f"{len(exports)} passed, 0 failed")
