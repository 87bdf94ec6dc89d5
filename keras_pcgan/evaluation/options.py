"""Checks on an evaluation's options, which need neither the model nor Keras."""

from keras_pcgan.errors import InputError, check_integer, look_up

SPLITS = ("test", "validation")
MAX_CASES = 1_000_000


def check_options(
    split: str | None = None,
    count: int | None = None,
    extractor: str | None = None,
    density: float | None = None,
) -> None:
    if split is not None:
        look_up(dict.fromkeys(SPLITS), split, "split")
    if count is not None:
        check_integer(count, "--count", 2, MAX_CASES)
    if density is not None and not 0 < density <= 1:
        raise InputError(f"--density must be above 0 and at most 1, but is {density}.")
    if extractor is not None:
        from keras_pcgan.evaluation.features import EXTRACTORS

        look_up(EXTRACTORS, extractor, "extractor")
