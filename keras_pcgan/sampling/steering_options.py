"""Reading the options that steer a model, and refusing those that it cannot follow."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_pcgan.config import SteeringOptions
from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain, list_numbers
from keras_pcgan.formats.facies_names import code_of
from keras_pcgan.formats.site_maps import MapReader
from keras_pcgan.gaps import filled
from keras_pcgan.grid import cell_name, listed
from keras_pcgan.guides import Auxiliary, Probability, Trend
from keras_pcgan.guides.rows import ROUNDING
from keras_pcgan.metrics.agreement import runs_against
from keras_pcgan.metrics.maps import format_code
from keras_pcgan.sampling.steering import Steering

if TYPE_CHECKING:
    from keras_pcgan.sampling.model import Model

# A model's cell may be this many times larger or smaller than the site's.
MOST_STRETCH = 8


def read_steering(
    model: Model,
    observed: np.ndarray,
    given: SteeringOptions,
    reader: MapReader,
    names: Mapping[str, float],
) -> Steering:
    """`reader` knows the site's grid, and `names` are the codes of any facies names."""
    maps = {}
    if given.probability is not None:
        guide = _guide(model, Probability)
        maps[guide.name] = _probabilities(guide, given.probability, observed, reader, names)
    if given.trend is not None:
        maps[Trend.name] = _trend(_guide(model, Trend), given.trend, reader, model.codec.domain)
    if given.auxiliary is not None:
        maps[Auxiliary.name] = _auxiliary(_guide(model, Auxiliary), given.auxiliary, reader)
    rotation = None if given.rotation is None else _rotation(given.rotation, reader)
    active = None if given.active is None else _active(given.active, observed, reader)
    grid = reader.grid
    stretch = given.stretch and (*given.stretch, 1.0)[: max(len(grid.shape), len(given.stretch))]
    trained = model.provenance.cell_size
    notes = reader.notes
    if trained and not np.allclose(trained, grid.spacing, 1e-4, 0):
        notes += (
            f"The training image has cells of {listed(trained)}, and this grid of "
            f"{listed(grid.spacing)}. Realisations are resampled, so that bodies keep their size.",
        )
    steering = Steering(grid, maps, rotation, stretch, trained, active, notes)
    _check_warp(model, steering)
    return steering


def _guide[Row](model: Model, row: type[Row]) -> Row:
    for guide in model.guides:
        if isinstance(guide, row):
            return guide
    name, is_facies = row.name, bool(model.codec.domain.codes)  # type: ignore[attr-defined]
    if name == "auxiliary":
        raise InputError(
            "This model was trained without an auxiliary variable. Train it again with "
            "--auxiliary, and the one that goes with the training image."
        )
    if is_facies != (name == "probability"):
        kind, other = ("facies", "probability") if is_facies else ("continuous values", "trend")
        raise InputError(f"This model draws {kind}, so it takes --{other} and not --{name}.")
    raise InputError(
        f"This model has not learnt to follow --{name}. Train it again with --preset compact, "
        "which teaches that on facies and on continuous fields."
    )


def _probabilities(
    guide: Probability,
    given: Mapping[str, Any],
    observed: np.ndarray,
    reader: MapReader,
    names: Mapping[str, float],
) -> np.ndarray:
    known_codes = np.array(guide.codes, np.float32).tolist()
    channels: dict[int, np.ndarray] = {}
    for key, source in given.items():
        code, flag = code_of(key, names), f"--probability {key}"
        if code not in known_codes:
            raise InputError(
                f"{flag}: this model has the facies {list_numbers(guide.codes)}. Give one of "
                "those, or a name that --codes explains."
            )
        if (index := known_codes.index(code)) in channels:
            raise InputError(f"--probability gives facies {format_code(code)} twice.")
        channels[index] = values = reader.read(source, flag)
        advice = "from 0 to 1. If these are percentages, divide them by 100"
        _refuse(values, guide.rejects(values), flag, f"a probability {advice}")
        _check_reach(values, guide.reach[guide.codes[index]], flag, guide.shares[index])
        if runs_against(values, observed, code):
            raise InputError(
                f"{flag}: the wells have facies {format_code(code)} where this map is low, and not "
                "where it is high. It seems to be the probability of another facies. Check the "
                "code and the column."
            )
    parts = (channels.get(index, np.float32(np.nan)) for index in range(guide.width))
    values = np.concat(np.broadcast_arrays(*parts), axis=-1)
    total, flag = np.nansum(values, axis=-1, keepdims=True), "--probability"
    _refuse(total, total > 1 + ROUNDING, flag, "the facies to add up to at most 1")
    is_short = (total < 1 - ROUNDING) & ~np.isnan(values).any(axis=-1, keepdims=True)
    _refuse(total, is_short, flag, "all the facies together to add up to 1")
    return values


def _trend(guide: Trend, given: Any, reader: MapReader, domain: Domain) -> np.ndarray:
    values = reader.read(given, "--trend", domain)
    _refuse(values, domain.rejects(values), "--trend", domain.describe())
    _check_reach(values, guide.reach["mean"], "--trend", guide.mean)
    return values


def _auxiliary(guide: Auxiliary, given: Any, reader: MapReader) -> np.ndarray:
    domain = Domain(*guide.extremes)
    values = reader.read(given, "--auxiliary", domain)
    expected = f"the units of the training image's variable: {domain.describe()}"
    _refuse(values, domain.rejects(values), "--auxiliary", expected)
    return values


def _rotation(given: Any, reader: MapReader) -> np.ndarray:
    degrees = reader.read(given, "--rotation")
    if degrees.ndim == 4 and not np.array_equal(degrees, degrees[[0] * len(degrees)], True):
        raise InputError("--rotation turns all layers alike, so it takes a number or a 2D map.")
    _refuse(degrees, np.abs(degrees) > 360, "--rotation", "degrees from -360 to 360")
    return filled(degrees[:1] if degrees.ndim == 4 else degrees)


def _active(given: Any, observed: np.ndarray, reader: MapReader) -> np.ndarray:
    active = np.nan_to_num(reader.read(given, "--active")) != 0
    if not active.any():
        raise InputError("--active is 0 or blank everywhere, so nothing is left to draw.")
    if outside := np.count_nonzero(~active & ~np.isnan(observed[..., :1])):
        reader.notes += (
            f"--active leaves out {outside:,} known cell(s). They still inform their neighbours.",
        )
    return active


def _refuse(values: np.ndarray, is_wrong: np.ndarray, flag: str, expected: str) -> None:
    if is_wrong.any():
        at = np.unravel_index(is_wrong.argmax(), values.shape)
        place = f" at {cell_name(at[:-1])}" * (values.size > 1)
        raise InputError(f"{flag}: got {values[at]:.6g}{place}, but expected {expected}.")


def _check_reach(values: np.ndarray, reach: tuple[float, float], flag: str, usual: float) -> None:
    """Refuses one value for the whole grid, if realisations could not meet it."""
    low, high = reach
    if np.ptp(values) == 0 and not low <= values.flat[0] <= high:
        raise InputError(
            f"{flag}: this model cannot reach {values.flat[0]:.4g}. Its training image has "
            f"{usual:.3g}, and it can draw {low:.3g} to {high:.3g}. Train on an image that is "
            "more like the site."
        )


def _check_warp(model: Model, steering: Steering) -> None:
    """Refuses a turn or a stretch that the model cannot draw."""
    grid, stretch, trained = steering.grid, steering.stretch, steering.trained_spacing
    if stretch and len(stretch) > len(grid.shape):
        raise InputError("--stretch takes two numbers for a 2D grid.")
    factors = steering.model_spacing / grid.spacing
    if not np.all((factors >= 1 / MOST_STRETCH) & (factors <= MOST_STRETCH)):
        sizes = f" The training image has cells of {listed(trained)}." if trained else ""
        raise InputError(
            f"--stretch and --cell_size may scale bodies by 1/{MOST_STRETCH} to {MOST_STRETCH} in "
            f"cells, but these ask for {listed(factors.round(4))}. Check their units.{sizes}"
        )
    if steering.warp is None:
        return
    if not (model.latent.stride and model.measurement.is_scattered):
        raise InputError(
            "--rotation, --stretch and another --cell_size need a fully convolutional model of "
            "scattered pixels, which this is not."
        )
    try:
        model.check_size(*steering.warp.model_sides)
    except InputError as error:
        raise InputError(f"The turned or stretched grid is too large. {error}") from error
