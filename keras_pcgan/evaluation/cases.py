"""Cases, a batch at a time. A case is a held-out image, its measurement, and samples for that."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.data.images import Images
from keras_pcgan.errors import DivergenceError
from keras_pcgan.measurements import Measurement
from keras_pcgan.sampling.model import Model

_PIXELS_PER_PASS = 2**17
_VALUES_PER_BATCH = 2**22
_MAPS, _NOISE = range(2)


@dataclass(frozen=True)
class Cases:
    """Encoded images x and their measurements y, [B, H, W, C], with P samples for each.

    `drawn` [P, B, H, W, C] is the generator's own output, and `samples` is the same with the
    measured values put back.
    """

    x: np.ndarray
    y: np.ndarray
    drawn: np.ndarray
    samples: np.ndarray

    def __len__(self) -> int:
        return len(self.x)

    def first(self, count: int) -> Cases:
        return Cases(self.x[:count], self.y[:count], self.drawn[:, :count], self.samples[:, :count])

    def sections(self) -> Cases:
        """Cuts each volume along its row with the most known cells. Images stay as they are."""
        if self.x.ndim == 4:
            return self
        index = np.arange(len(self)), np.count_nonzero(self.y, axis=(1, 3, 4)).argmax(axis=1)
        arrays = self.x, self.y, self.drawn, self.samples
        return Cases(*(x.swapaxes(-3, -4)[..., *index, :, :, :] for x in arrays))

    def generated(self, put_back: bool) -> np.ndarray:
        return self.samples if put_back else self.drawn


class CaseStream:
    """Yields `count` cases, numbered from `start`, drawn with the generator's current weights.

    A case's y and z depend only on its number. If there are more cases than `images`, the same y
    are used again with new z. `measurement` replaces the model's own.
    """

    def __init__(
        self,
        model: Model,
        images: Images,
        count: int,
        samples_each: int,
        start: int = 0,
        measurement: Measurement | None = None,
    ) -> None:
        self.model, self.images = model, images
        self.count, self.samples_each, self.start = count, samples_each, start
        self.measurement = measurement or model.measurement
        pixels = math.prod(images.shape)
        rows = 2 ** max(1, int(math.log2(_PIXELS_PER_PASS / pixels)))
        held = _VALUES_PER_BATCH // (samples_each * pixels * model.codec.channels)
        self._cases_per_batch = min(rows, max(1, held))
        self._rows_per_pass = min(rows, count * samples_each)
        self._pass = backend.compiled(self._sample_rows, reads=model.generator.variables)

    def __iter__(self) -> Iterator[Cases]:
        for first in range(0, self.count, self._cases_per_batch):
            yield self.take(np.arange(first, min(first + self._cases_per_batch, self.count)))

    def take(self, indices: np.ndarray) -> Cases:
        """The cases at these places in the stream."""
        numbers = self.start + np.asarray(indices)
        sources = numbers % len(self.images)
        x = self.images.take(sources)
        row_count = self.samples_each * len(x)
        y, drawn, samples = np.empty((3, self.samples_each, *x.shape), np.float32)
        for first in range(0, row_count, self._rows_per_pass):
            # The last pass is padded with its last row, so that the graph is traced only once.
            rows = np.minimum(first + np.arange(self._rows_per_pass), row_count - 1)
            sample, case = np.divmod(rows, len(x))
            labels = np.array([sources[case], numbers[case], sample], np.int32)
            for array, result in zip((y, drawn, samples), self._pass(x[case], labels), strict=True):
                array[sample, case] = ops.convert_to_numpy(result)
        if not np.isfinite(drawn).all():
            raise DivergenceError(
                "The generator has diverged: it draws non-finite values. Train it with a lower "
                "--learning_rate or --lambda."
            )
        return Cases(x, y[0], drawn, samples)

    def _sample_rows(self, x: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        source, case, sample = ops.unstack(labels)
        latent = self.model.latent
        y = self.measurement.draw(x, noise.keys_of(_MAPS, source))
        z = latent.draw(noise.fold(noise.keys_of(_NOISE, case), sample), y)
        drawn = latent.generate(self.model.generator, y, z)
        return y, drawn, self.measurement.put_back(drawn, y)
