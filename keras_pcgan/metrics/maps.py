"""Cell-by-cell summaries of many realisations."""

from collections.abc import Iterator

import numpy as np

PERCENTILES = {"p10": 0.1, "p50": 0.5, "p90": 0.9}


def format_code(code: float) -> str:
    """Returns a facies code as a person would write it, such as 0, 255, -1 or 2.5."""
    # Adding 0.0 turns -0 into 0.
    return np.format_float_positional(np.float32(code + 0.0), trim="-")


def probability_key(code: float) -> str:
    return f"probability_{format_code(code)}"


def summary_maps(samples: np.ndarray, codes: tuple[float, ...] | None) -> dict[str, np.ndarray]:
    """Summarises samples [N, ...] as float32 maps of the shape of one.

    With facies `codes` the keys are `probability_<code>`. Otherwise they are `mean`, `std`, `p10`,
    `p50` and `p90`, where P10 is the 10th percentile: the low value. Empty cells stay NaN.
    """
    block = samples.reshape(len(samples), -1)
    if codes is None:
        maps = _distribution(block)
    else:
        maps = ((probability_key(x), (block == np.float32(x)).mean(axis=0)) for x in codes)
    is_empty, shape = np.isnan(block[0]), samples.shape[1:]
    return {key: np.where(is_empty, np.nan, x).astype("f4").reshape(shape) for key, x in maps}


def _distribution(block: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    ordered = block.T.copy()
    ordered.sort()  # One sort is several times faster than np.percentile's partitions.
    yield "mean", ordered.mean(axis=1, dtype=np.float64)
    yield "std", ordered.std(axis=1, dtype=np.float64)
    for key, share in PERCENTILES.items():
        rank = share * (len(block) - 1)
        below, above = ordered[:, int(np.floor(rank))], ordered[:, int(np.ceil(rank))]
        yield key, below + rank % 1 * (above - below)
