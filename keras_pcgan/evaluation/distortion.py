"""How far the mean of P samples lies from the truth, for P = 1, 2, 4 and so on."""

from collections.abc import Callable

import numpy as np

from keras_pcgan.codecs import Codec
from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.tallies import Sums, doublings
from keras_pcgan.metrics.distortion import psnr, ssim

# This takes true and estimated pictures [n, H, W, c] in [−1, 1], and returns named distances [n].
Compare = Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]]

# PSNR is capped at this, since one exact estimate would otherwise make the mean infinite.
_HIGHEST_PSNR = 100.0


def pixel_distances(real: np.ndarray, estimate: np.ndarray) -> dict[str, np.ndarray]:
    pair = real + 1, estimate + 1
    return {"psnr": np.minimum(psnr(*pair, 2), _HIGHEST_PSNR), "ssim": ssim(*pair, 2)}


class Distortion(Sums):
    """The mean of each distance over the first `count` cases, as `psnr_1`, `psnr_2` and so on.

    With `of_y`, `psnr_y` and its like take y itself for the estimate.
    """

    def __init__(self, codec: Codec, compare: Compare, count: int, of_y: bool) -> None:
        super().__init__(codec)
        self.compare, self.count, self.of_y = compare, count, of_y
        self._seen = 0

    def add(self, cases: Cases) -> None:
        cases = cases.first(self.count - self._seen)
        if not cases:
            return
        self._seen += len(cases)
        real, samples = (self.codec.pictures(x, cases.x) for x in (cases.x, cases.samples))
        estimates = {str(count): samples[:count].mean(axis=0) for count in doublings(len(samples))}
        if self.of_y:
            estimates["y"] = self.codec.measured_pictures(cases.y, cases.x)
        for label, estimate in estimates.items():
            distances = self.compare(real, estimate)
            self.accumulate(**{f"{name}_{label}": values for name, values in distances.items()})

    def result(self) -> dict[str, float]:
        return {name: total / self._seen for name, total in self.sums.items()}
