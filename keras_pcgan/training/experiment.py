"""Building the codec, the networks and the splits that a run's settings describe."""

from dataclasses import dataclass, replace

import keras

from keras_pcgan.codecs import Codec, Facies, Scale
from keras_pcgan.config import Budget, Config
from keras_pcgan.data.images import Splits
from keras_pcgan.data.sources import Source, TrainingImage
from keras_pcgan.errors import InputError, look_up
from keras_pcgan.gan import PCGAN
from keras_pcgan.measurements import MEASUREMENTS
from keras_pcgan.networks import DISCRIMINATORS, GENERATORS
from keras_pcgan.objectives import OBJECTIVES, Constraint
from keras_pcgan.sampling.model import Model, Provenance
from keras_pcgan.training.optimizers import OPTIMIZERS

_COMPACT_MINUTES = 15.0
# Longer runs on a small image only learn it by heart.
_CELLS_PER_STEP, _FEWEST_STEPS = 40, 1500


@dataclass(frozen=True)
class Experiment:
    """`model` has a generator of its own, which receives the weights to validate and publish."""

    config: Config
    source: Source
    splits: Splits
    gan: PCGAN
    model: Model

    @property
    def default_budget(self) -> Budget:
        if self.config.preset == "paper":
            return Budget(epochs=40 if isinstance(self.source, TrainingImage) else 150)
        if isinstance(self.source, TrainingImage):
            steps = max(_FEWEST_STEPS, self.source.cells // _CELLS_PER_STEP)
            return Budget(minutes=_COMPACT_MINUTES, max_steps=steps)
        return Budget(minutes=_COMPACT_MINUTES)


def build(config: Config, source: Source) -> Experiment:
    facies = source.kind == "facies"
    objective = look_up(OBJECTIVES, config.objective, "objective")(Constraint(facies=facies))
    measurement = look_up(MEASUREMENTS, config.measurement, "measurement")(
        config.density, varied=objective.score is not None, facies=facies
    )
    codec = _fit_codec(source, distances=objective.score is not None)
    splits = source.split(codec.encode, config)
    height, width = splits.train.shape

    keras.utils.set_random_seed(config.seed)
    generator = _generator(config, codec, (height, width))
    discriminator = look_up(DISCRIMINATORS, config.discriminator, "discriminator")(
        (height, width, config.pack * codec.channels), objective.conditional, config.width
    )
    gan = PCGAN(
        generator,
        discriminator,
        config.objective,
        measurement=measurement,
        constraint_weight=config.constraint_weight,
        constraint_loss=config.constraint_loss,
        constraint_reduction=config.constraint_reduction,
        pack=config.pack,
        input_noise=config.input_noise,
        z_law=config.z_law,
        seed=config.seed,
    )
    OPTIMIZERS[config.optimizer].compile(gan)
    model = Model(
        _generator(config, codec, (height, width)),
        codec,
        z_law=config.z_law,
        z_stride=gan.latent.stride,
        measurement=measurement,
        provenance=Provenance((width, height), source.cell_size, splits.mirrors),
    )
    # A flag that only spells out a default must not make this another run.
    weights = {term.name: term.weight for term in gan.objective.regularisers}
    config = replace(config, kind=source.kind, constraint_weight=weights.get("constraint"))
    return Experiment(config, source, splits, gan, model)


def _fit_codec(source: Source, distances: bool) -> Codec:
    examples = source.examples()
    if source.codes:
        return Facies.fit(examples, source.codes) if distances else Facies(source.codes)
    return (
        Scale.for_pictures(examples.shape[-1]) if source.kind == "picture" else Scale.fit(examples)
    )


def _generator(config: Config, codec: Codec, shape: tuple[int, int]) -> keras.Model:
    options = {}
    if config.generator == "compact" and isinstance(codec, Facies):
        options = {"smooth": codec.is_smooth, "exclusive": codec.channels > 1}
    build_generator = look_up(GENERATORS, config.generator, "generator")
    generator = build_generator(codec.channels, config.width, **options)
    height, width = generator.inputs[0].shape[1:3]
    if height and (height, width) != shape:
        raise InputError(
            f"The generator {config.generator} draws only {width} × {height} pixels, and these "
            f"images have {shape[1]} × {shape[0]}. Choose another --generator."
        )
    return generator
