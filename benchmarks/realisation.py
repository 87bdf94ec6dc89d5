"""One 160×160 facies realisation through the SavedModel, in CPU time on one thread."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.processes import ONE_THREAD, ONEDNN, call, fastest
from benchmarks.subsurface import (
    MODEL,
    NO_SNESIM,
    SIDE,
    exported,
    quality,
    snesim_seconds,
    truth_file,
    wells,
)
from benchmarks.table import Options, Row, judged

TARGET = 2000
# How many realisations a request asks for, and for how many different sets of wells.
REQUESTS = {
    "64 for one site": (64, 1),
    "8 for one site": (8, 1),
    "64 for as many sites": (64, 64),
    "alone": (1, 1),
}


def rows(options: Options) -> Iterator[Row]:
    snesim, files = snesim_seconds(options), (exported(options)[0], truth_file(options))
    for state, env in ONEDNN.items():
        times, agreement = call(_measure, *files, env=ONE_THREAD | env).result
        for request, seconds in times.items():
            against = [NO_SNESIM, "", ""]
            if snesim:
                target = judged(f"{TARGET:,}×", snesim / seconds >= TARGET)
                against = [f"SNESIM: {snesim:.2f} s", f"{snesim / seconds:,.0f}×", target]
            work = f"A {SIDE}×{SIDE} realisation, SavedModel, {request}, oneDNN {state}"
            yield Row(work, f"{seconds * 1000:.2f} ms", *against, agreement)


def _measure(export: str, truth: str) -> tuple[dict[str, float], str]:
    import tensorflow as tf

    model = tf.saved_model.load(export)

    def sample(observed: np.ndarray) -> np.ndarray:
        seeds = np.arange(len(observed), dtype=np.int64)
        return model.signatures["sample"](observed=observed, seed=seeds)["image"].numpy()

    times = {}
    for request, (count, sites) in REQUESTS.items():
        observed = np.stack([wells(truth, SIDE, SIDE, row % sites) for row in range(count)])
        times[request] = fastest(lambda rows=observed: sample(rows), 6, time.process_time) / count

    observed = np.stack([wells(truth, SIDE, SIDE)] * 16)
    samples = sample(observed)
    same = np.mean(samples == _by_plain_layers(observed))
    return times, f"{quality(samples, observed[0])}; {same:.3%} of cells as by Keras's own layers"


def _by_plain_layers(observed: np.ndarray) -> np.ndarray:
    import keras_pcgan
    from keras_pcgan import noise

    model, y = keras_pcgan.load(MODEL), np.nan_to_num(observed / 127.5 - 1)
    z = np.asarray(model.latent.draw(noise.keys_of(0, np.arange(len(y))), y))
    return np.asarray(model.codec.decode(model.measurement.put_back(model.generator([y, z]), y)))
