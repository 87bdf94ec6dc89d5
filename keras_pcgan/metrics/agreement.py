"""Whether wells agree with a map of probabilities, or of a field's mean."""

from typing import NamedTuple

import numpy as np

# A map runs against the wells if their correlation is below this, by this many standard errors.
_OPPOSED, _OPPOSED_ERRORS = -0.25, 3.0
# Along a borehole, about this many cells say as much as one well.
_CELLS_PER_WELL = 8


class AtWells(NamedTuple):
    """What a map says [P] at the wells that it covers, what they `found`, and their `cells`.

    `worth` is how many independent wells they are worth.
    """

    mapped: np.ndarray
    found: np.ndarray
    cells: np.ndarray
    worth: float

    @classmethod
    def of(cls, values: np.ndarray, observed: np.ndarray, code: float | None) -> AtWells:
        """`values` [..., 1] are probabilities of the facies `code`, or else means."""
        cells = np.argwhere(~np.isnan(observed[..., 0]))
        mapped = np.broadcast_to(values[..., 0], observed.shape[:-1])[*cells.T]
        cells, mapped = cells[~np.isnan(mapped)], mapped[~np.isnan(mapped)]
        found = observed[*cells.T, 0] if code is None else observed[*cells.T, 0] == np.float32(code)
        count = max(len(np.unique(cells[:, -2:], axis=0)), len(cells) / _CELLS_PER_WELL)
        return cls(mapped.astype(float), found.astype(float), cells, count)

    def loses_to(self, constant: float) -> bool:
        """Whether the map's squared error is above that of a `constant`, by two standard errors."""
        excess = (self.mapped - self.found) ** 2 - (constant - self.found) ** 2
        return self.worth > 2 and bool(excess.mean() > 2 * excess.std() / np.sqrt(self.worth - 1))


def runs_against(values: np.ndarray, observed: np.ndarray, code: float) -> bool:
    """Whether the wells plainly have a facies where the map of its probability is low."""
    mapped, found, _, count = AtWells.of(values, observed, code)
    if count <= 2 or not (np.ptp(mapped) and np.ptp(found)):
        return False
    correlation = np.corrcoef(mapped, found)[0, 1]
    return bool(correlation < min(_OPPOSED, -_OPPOSED_ERRORS / np.sqrt(count)))
