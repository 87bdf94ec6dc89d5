"""Building a run's networks, and fitting their settings to its data."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, replace
from typing import Any

import keras
import numpy as np

from keras_pcgan import backend, presets
from keras_pcgan.base.measurement import with_defaults
from keras_pcgan.codecs import Codec
from keras_pcgan.config import Config
from keras_pcgan.data.sources import Source
from keras_pcgan.errors import InputError, look_up
from keras_pcgan.gan import PCGAN
from keras_pcgan.guides import Guide
from keras_pcgan.guides.encoding import inlet_channels
from keras_pcgan.measurements import MEASUREMENTS
from keras_pcgan.networks import DISCRIMINATORS, GENERATORS
from keras_pcgan.objectives import OBJECTIVES, Objective, Options
from keras_pcgan.options import refuse, signature_of
from keras_pcgan.training.graphs import network_from
from keras_pcgan.training.optimizers import OPTIMIZERS
from keras_pcgan.training.precision import computing_in, precision

# A network that takes all of these arguments is fitted to the data.
_FITTED = ("strides", "depth", "colours")
_INLET_OPTION = "guide_channels"
# These losses grow with the data's deviation. Their usual weights suit this one.
_ABSOLUTE_LOSSES, _USUAL_DEVIATION, _HIGHEST_GAIN = ("proper_score", "known_contrast"), 0.55, 4


def fitted_to_data(
    config: Config, chosen: Collection[str], source: Source, codec: Codec, replicas: int
) -> Config:
    """Fits the settings that neither the preset nor the user has decided to the data."""
    rank = source.examples().ndim - 2
    if config.objective == "calibrated" and not is_smooth(config, codec):
        weights = presets.THIN_FACIES_WEIGHTS if source.codes else _texture_weights(source, codec)
        if rank == 3:
            weights = weights | presets.VOLUME_WEIGHTS.get(source.kind, {})
        config = config.preferring({"loss_weights": weights}, chosen)
    if rank == 3:
        _check_suits_volumes(config)
    if config.strides and len(config.strides) != rank:
        raise InputError(f"--strides needs {rank} numbers for this data, one for each axis.")
    if not any(map(_is_fitted, _rows(config))):
        refuse(vars(config), sorted({"strides", "depth"} & {*chosen}), "on these networks")
        return config
    if config.strides and config.depth:
        return config
    settings = source.fitted(is_smooth(config, codec))
    if config.objective != "calibrated":  # The other objectives weigh their critics in other units.
        settings = settings | {"game_weight": config.game_weight}
    fitted = config.preferring(settings, chosen)
    is_divisible = fitted.batch_size % (replicas * config.pack) == 0
    return fitted if is_divisible else replace(fitted, batch_size=config.batch_size)


def _texture_weights(source: Source, codec: Codec) -> dict[str, float]:
    """Errors in a picture of low contrast are small, so the losses on them get more weight."""
    weights = presets.TEXTURE_WEIGHTS | (presets.COLOUR_WEIGHTS if codec.channels == 3 else {})
    if colours := codec.colours(source.examples()):
        deviation = math.sqrt(np.mean(colours.deviations**2))
        gain = np.clip(round(_USUAL_DEVIATION / deviation), 1, _HIGHEST_GAIN)
        weights |= {name: float(gain * weights[name]) for name in _ABSOLUTE_LOSSES}
    return weights


def _check_suits_volumes(config: Config) -> None:
    unfit = {
        f"the {config.generator} generator": not _is_fitted(GENERATORS[config.generator]),
        f"the {config.discriminator} discriminator": not _is_fitted(_rows(config)[1]),
        f"--measurement {config.measurement}": config.measurement == "box",
        f"--objective {config.objective}": objective_of(config, config.kind).posterior,
        f"--keep {config.keep}": config.keep not in ("proper_score", "latest"),
        "the smooth option": config.generator_options.get("smooth"),
    }
    for name in filter(unfit.get, unfit):
        raise InputError(
            f"The data is a volume, but {name} takes only 2D images. Use --preset compact, or "
            "pass --stack if the layers are separate images."
        )


def has_detail(config: Config, codec: Codec) -> bool:
    """Whether the networks are the multiscale ones, and draw single cells."""
    return bool(config.strides) and not is_smooth(config, codec)


def is_smooth(config: Config, codec: Codec) -> bool:
    return bool((codec.generator_options | config.generator_options).get("smooth"))


def build_networks(
    config: Config,
    source: Source,
    codec: Codec,
    shape: tuple[int, ...],
    cluster: backend.Cluster,
    graphs: dict,
    guides: Sequence[Guide],
) -> tuple[PCGAN, keras.Model]:
    """Returns the compiled GAN, and a float32 generator of the same form."""
    objective = objective_of(config, codec.kind)
    packed = (*shape, objective.images_judged(config.pack) * codec.channels)
    offered = {
        "density": config.density,
        "varied": config.varied_layouts,
        "any_mask": config.any_mask,
        "random": config.random_boxes,
        "acceleration": config.acceleration,
        "facies": bool(codec.domain.codes),
    }
    measurement = with_defaults(_call_with(MEASUREMENTS[config.measurement], offered))
    options = {"side": shape[0], **codec.generator_options, **config.generator_options}
    # A generator that has colours copies y into its image, so y must hold the image's own cells.
    is_exact = config.strides and measurement.reveals_cells
    colours = codec.colours(source.examples()) if is_exact else None
    fitted = options | {
        "strides": config.strides,
        "depth": config.depth,
        "colours": colours,
        "facies": offered["facies"],
    }
    generator_row, discriminator_row = _rows(config)
    inlets = [{_INLET_OPTION: inlet_channels(each)} for each in (guides, guides[1:])]
    builders = {
        "generator": lambda: _generator(
            config, codec, (fitted if _is_fitted(generator_row) else options) | inlets[0]
        ),
        "discriminator": lambda: _call_with(
            discriminator_row,
            (fitted if _is_fitted(discriminator_row) else {}) | inlets[1],
            packed,
            objective.conditional,
            config.width,
        ),
    }

    def network(name: str, dtype: str) -> keras.Model:
        with computing_in(dtype):
            return network_from(graphs[name], dtype) if graphs.get(name) else builders[name]()

    keras.utils.set_random_seed(config.seed)
    with cluster.scope():
        generator, discriminator = (network(name, precision()) for name in builders)
        _check_size(generator, shape, config)
        parts = {"generator": generator, "discriminator": discriminator, "measurement": measurement}
        gan = _call_with(PCGAN, asdict(config) | parts)
        OPTIMIZERS[config.optimizer].compile(gan)
    return gan, network("generator", "float32")


def _rows(config: Config) -> tuple[Callable[..., keras.Model], Callable[..., keras.Model]]:
    return GENERATORS[config.generator], DISCRIMINATORS[config.discriminator]


def _is_fitted(row: Callable[..., keras.Model]) -> bool:
    return signature_of(row).parameters.keys() >= set(_FITTED)


def _call_with(function: Callable[..., Any], offered: dict[str, Any], *arguments: Any) -> Any:
    """Calls `function` with those of the `offered` keyword arguments that it has parameters for."""
    names = signature_of(function)
    return function(*arguments, **{k: v for k, v in offered.items() if k in names.parameters})


def objective_of(config: Config, kind: str | None) -> Objective:
    options = _call_with(Options, asdict(config) | {"facies": kind == "facies"})
    return OBJECTIVES[config.objective](options)


def _generator(config: Config, codec: Codec, options: dict[str, Any]) -> keras.Model:
    row = GENERATORS[config.generator]
    parameters = dict(list(signature_of(row).parameters.items())[2:])
    parameters.pop(_INLET_OPTION, None)
    if _is_fitted(row):
        parameters = {name: each for name, each in parameters.items() if name not in _FITTED}
    for name in config.generator_options:
        look_up(parameters, name, f"option of the {config.generator} generator:")
    # Unless one of the codec's options tells it otherwise, a generator draws values in [-1, 1].
    if codec.image_type != Codec.image_type and not parameters.keys() & codec.generator_options:
        raise InputError(
            f"The generator {config.generator} draws {Codec.image_type}, and not "
            f"{codec.image_type}. Use --generator rcgan."
        )
    return _call_with(row, options, codec.channels, config.width)


def _check_size(generator: keras.Model, shape: tuple[int, ...], config: Config) -> None:
    *_, height, width = sides = generator.inputs[0].shape[1:-1]
    if len(sides) != len(shape):
        raise InputError(
            f"The generator {config.start_from or config.generator} draws {len(sides)}D grids, and "
            f"this data is {len(shape)}D. Choose another."
        )
    if height and sides != shape:
        raise InputError(
            f"The generator {config.start_from or config.generator} draws only {width} × {height} "
            f"pixels, and these images have {shape[1]} × {shape[0]}. Choose another."
        )
