"""Cell-by-cell summaries of many realisations."""

from collections.abc import Iterator

import numpy as np

PERCENTILES = {"p10": 0.1, "p50": 0.5, "p90": 0.9}
BLOCK_VALUES = 2**23


def format_code(code: float) -> str:
    """Spells a facies code as a person would: 0, 255, -1, 2.5."""
    return np.format_float_positional(np.float32(code + 0.0), trim="-")  # + 0.0 unsigns -0.


def probability_key(code: float) -> str:
    return f"probability_{format_code(code)}"


def summary_maps(samples: np.ndarray, codes: tuple[float, ...] | None) -> dict[str, np.ndarray]:
    """Summarises samples [N, H, W, C] as float32 maps [H, W, C], reading a block at a time.

    With facies `codes` the keys are `probability_<code>`. Otherwise they are `mean`, `std`, `p10`,
    `p50` and `p90`, where P10 is the 10th percentile: the low value.
    """
    cells = samples.reshape(len(samples), -1)
    step = max(1, BLOCK_VALUES // len(samples))
    maps: dict[str, np.ndarray] = {}
    for start in range(0, cells.shape[1], step):
        block = np.asarray(cells[:, start : start + step])
        for key, values in _distribution(block) if codes is None else _probabilities(block, codes):
            if key not in maps:
                maps[key] = np.empty(samples.shape[1:], np.float32)
            maps[key].reshape(-1)[start : start + step] = values
    return maps


def _probabilities(block: np.ndarray, codes: tuple[float, ...]) -> Iterator[tuple[str, np.ndarray]]:
    for code in codes:
        yield probability_key(code), (block == np.float32(code)).mean(axis=0)


def _distribution(block: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    ordered = block.T.copy()
    ordered.sort()  # One sort is several times faster than np.percentile's partitions.
    yield "mean", ordered.mean(axis=1, dtype=np.float64)
    yield "std", ordered.std(axis=1, dtype=np.float64)
    for key, share in PERCENTILES.items():
        rank = share * (len(block) - 1)
        below, above = ordered[:, int(np.floor(rank))], ordered[:, int(np.ceil(rank))]
        yield key, below + rank % 1 * (above - below)
