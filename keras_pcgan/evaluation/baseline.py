"""How well the model predicts unknown cells, beside a classical method on the same cases."""

import math

import numpy as np
from keras import ops
from scipy import ndimage
from scipy.interpolate import griddata
from scipy.spatial import QhullError

from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.tallies import Sums
from keras_pcgan.gaps import filled

# Interpolating is slow, so only this many cases are scored.
_MOST_CASES = 128


class Baseline(Sums):
    """Errors at unknown cells. The model's is that of the mean of infinitely many samples.

    Facies get `brier`, and `baseline_brier` from the known cells' proportions. Other values get
    `mean_rmse` in the user's units, and `baseline_rmse` from linear interpolation.
    """

    def add(self, cases: Cases) -> None:
        cases = cases.first(_MOST_CASES - int(self.sums["cases"]))
        for index, y in enumerate(cases.y):
            truth, samples = self._values(cases.x[index]), self._values(cases.samples[:, index])
            known = y[..., 0] != 0
            if known.all() or not known.any():
                continue
            guess = (
                truth[known].mean(axis=0) if self.codec.domain.codes else interpolated(truth, known)
            )
            # The mean of P samples has an extra squared error of their variance over P.
            excess = samples.var(axis=0, ddof=1) / len(samples)
            self.accumulate(
                model=(np.square(samples.mean(axis=0) - truth) - excess)[~known],
                baseline=np.square(guess - truth)[~known],
                cells=(~known).sum(),
            )
        self.accumulate(cases=len(cases))

    def result(self) -> dict[str, float]:
        cells, domain = max(self.sums["cells"], 1), self.codec.domain
        model, baseline = (max(self.sums[name], 0) / cells for name in ("model", "baseline"))
        if domain.codes:
            return {"brier": model / 2, "baseline_brier": baseline / 2}
        return {
            "mean_rmse": math.sqrt(model / domain.channels),
            "baseline_rmse": math.sqrt(baseline / domain.channels),
        }

    def _values(self, images: np.ndarray) -> np.ndarray:
        """Returns values in the user's units, or for facies one indicator for each."""
        values, codes = ops.convert_to_numpy(self.codec.decode(images)), self.codec.domain.codes
        return (values == np.array(codes, np.float32) if codes else values).astype(np.float64)


def interpolated(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Interpolates `image` [H, W, C] between its `known` cells. Beyond them, the nearest counts."""
    result = filled(image, known)
    # Cells deep inside a known area are in no triangle that covers an unknown one.
    used = known & ndimage.binary_dilation(~known, np.ones((3,) * known.ndim, bool))
    try:
        linear = griddata(np.argwhere(used), image[used], np.argwhere(~known))
    except QhullError:  # The known cells are too few, or lie in one line.
        return result
    result[~known] = np.where(np.isnan(linear), result[~known], linear)
    return result
