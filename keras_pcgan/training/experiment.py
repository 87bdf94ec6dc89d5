"""Building the codec, the networks and the splits that a run's settings describe."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import keras
from keras import ops

from keras_pcgan import backend
from keras_pcgan.codecs import Codec, Coils, Facies, Scale
from keras_pcgan.config import Budget, Config
from keras_pcgan.data.datasets import Request, open_source
from keras_pcgan.data.images import Splits
from keras_pcgan.data.sources import Source, TrainingImage
from keras_pcgan.errors import InputError, look_up
from keras_pcgan.gan import PCGAN
from keras_pcgan.grid import Grid
from keras_pcgan.measurements import MEASUREMENTS, Measurement
from keras_pcgan.mri.scans import Scans
from keras_pcgan.networks import DISCRIMINATORS, GENERATORS, rcgan
from keras_pcgan.objectives import OBJECTIVES, Objective, Options
from keras_pcgan.sampling.model import Model, Provenance
from keras_pcgan.training.optimizers import OPTIMIZERS
from keras_pcgan.training.precision import computing_in, precision

_DEFAULT_MINUTES = 15.0
# Longer runs on a small image only learn it by heart.
_CELLS_PER_STEP, _FEWEST_STEPS = 40, 1500


@dataclass(frozen=True)
class Experiment:
    """`model` has a float32 generator of its own, for the weights to validate and publish."""

    config: Config
    request: Request
    source: Source
    splits: Splits
    cluster: backend.Cluster
    gan: PCGAN
    model: Model

    @property
    def default_budget(self) -> Budget:
        if self.config.preset == "paper":
            return Budget(epochs=40 if isinstance(self.source, TrainingImage) else 150)
        if isinstance(self.source, TrainingImage):
            steps = max(_FEWEST_STEPS, self.source.cells // _CELLS_PER_STEP)
            return Budget(minutes=_DEFAULT_MINUTES, max_steps=steps)
        return Budget(minutes=_DEFAULT_MINUTES)

    def average_weights(self) -> None:
        """Gives `model` the moving average of the generator's weights."""
        trained, published = self.gan.generator, self.model.generator
        # Keras offers the averages only to overwrite the trained variables themselves.
        averages = self.gan.generator_optimizer._model_variables_moving_average
        pairs = (
            *zip(published.trainable_weights, averages, strict=True),
            *zip(published.non_trainable_weights, trained.non_trainable_weights, strict=True),
        )
        for target, source in pairs:
            target.assign(ops.convert_to_numpy(source))

    def save_model(self, path: Path, step: int) -> None:
        self.model.provenance = replace(self.model.provenance, step=step)
        self.model.save(path)


def build(config: Config, request: Request, source: Source | None = None) -> Experiment:
    """`source` is what `request` names, if that is open already."""
    cluster = backend.Cluster()
    _check_shares(config, cluster.replicas)
    # Mistyped names are refused before the data is read.
    objective_for = look_up(OBJECTIVES, config.objective, "objective")
    look_up(MEASUREMENTS, config.measurement, "measurement")
    look_up(GENERATORS, config.generator, "generator")
    recipe = look_up(OPTIMIZERS, config.optimizer, "optimizer")
    build_discriminator = look_up(DISCRIMINATORS, config.discriminator, "discriminator")

    source = source or open_source(request)
    objective = objective_for(Options(samples=config.samples, facies=source.kind == "facies"))
    codec, measurement = _fit_codec(source, objective), _measurement(config, source, objective)
    splits = source.split(codec.encode, config)
    height, width = splits.train.shape

    keras.utils.set_random_seed(config.seed)
    with cluster.scope():
        with computing_in(precision()):
            generator = _generator(config, codec, (height, width))
            judged = (height, width, objective.images_judged(config.pack) * codec.channels)
            discriminator = build_discriminator(judged, objective.conditional, config.width)
        gan = PCGAN(
            generator,
            discriminator,
            config.objective,
            measurement=measurement,
            constraint_weight=config.constraint_weight,
            constraint_loss=config.constraint_loss,
            constraint_reduction=config.constraint_reduction,
            samples=config.samples,
            game_weight=config.game_weight,
            pack=config.pack,
            input_noise=config.input_noise,
            z_law=config.z_law,
            seed=config.seed,
        )
        recipe.compile(gan)
    grid = source.place or Grid((width, height))
    model = Model(
        _generator(config, codec, (height, width)),
        codec,
        z_law=config.z_law,
        z_stride=gan.latent.stride,
        measurement=measurement,
        provenance=Provenance(
            (width, height),
            grid.stated_spacing,
            splits.mirrors,
            objective=config.objective,
            posterior=objective.posterior,
            dataset=config.dataset,
            data_fingerprint=source.fingerprint,
            origin=grid.stated_origin,
            axes=grid.axes,
            picture_range=source.picture_range,
        ),
    )
    # A flag that only spells out a default must not make this another run.
    weights = {term.name: term.weight for term in gan.objective.regularisers}
    config = replace(
        config,
        kind=source.kind,
        constraint_weight=weights.get("constraint"),
        game_weight=gan.objective.game_weight,
    )
    return Experiment(config, request, source, splits, cluster, gan, model)


def _check_shares(config: Config, replicas: int) -> None:
    if replicas > 1 and config.batch_size % (replicas * config.pack):
        raise InputError(
            f"{replicas} devices share each batch in packs of {config.pack}, so --batch_size "
            f"must be a multiple of {replicas * config.pack}, but is {config.batch_size}."
        )


def _fit_codec(source: Source, objective: Objective) -> Codec:
    if isinstance(source, Scans):
        return Coils(source.coils, source.acceleration)
    examples = source.examples()
    if source.codes:
        return Facies.fit(examples, source.codes) if objective.score else Facies(source.codes)
    return (
        Scale.for_pictures(examples.shape[-1]) if source.kind == "picture" else Scale.fit(examples)
    )


def _measurement(config: Config, source: Source, objective: Objective) -> Measurement:
    """Each row of the table takes those of these settings that it has a field for."""
    settings = {
        "density": config.density,
        "varied": objective.score is not None,
        "facies": source.kind == "facies",
        "random": config.random_boxes,
        "acceleration": config.acceleration,
    }
    row: Any = MEASUREMENTS[config.measurement]
    return row(
        **{field.name: settings[field.name] for field in fields(row) if field.name in settings}
    )


def _generator(config: Config, codec: Codec, shape: tuple[int, int]) -> keras.Model:
    options: dict[str, Any] = {}
    if config.generator == "compact" and isinstance(codec, Facies):
        options = {"smooth": codec.is_smooth, "exclusive": codec.channels > 1}
    elif config.generator == "rcgan":
        options = {"levels": rcgan.levels_for(shape[0]), "coil_images": isinstance(codec, Coils)}
    elif isinstance(codec, Coils):
        raise InputError(
            f"The generator {config.generator} draws values in [-1, 1], and coil images have no "
            "bound. Use --generator rcgan."
        )
    generator = GENERATORS[config.generator](codec.channels, config.width, **options)
    height, width = generator.inputs[0].shape[1:3]
    if height and (height, width) != shape:
        raise InputError(
            f"The generator {config.generator} draws only {width} × {height} pixels, and these "
            f"images have {shape[1]} × {shape[0]}. Choose another --generator."
        )
    return generator
