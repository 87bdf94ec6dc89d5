"""Building the codec, the networks and the splits that a run's settings describe."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import keras
from keras import ops

from keras_pcgan import backend, presets
from keras_pcgan.backend.keras_internals import moving_averages
from keras_pcgan.base.saving import describe, rebuild
from keras_pcgan.codecs import CODECS, Codec
from keras_pcgan.config import Config, Request
from keras_pcgan.data.datasets import open_source
from keras_pcgan.data.images import Splits
from keras_pcgan.data.sources import Source
from keras_pcgan.errors import InputError, look_up, reading_fields
from keras_pcgan.gan import PCGAN
from keras_pcgan.grid import Grid
from keras_pcgan.measurements import MEASUREMENTS
from keras_pcgan.model.description import Provenance
from keras_pcgan.networks import DISCRIMINATORS, GENERATORS
from keras_pcgan.objectives import OBJECTIVES, Objective, Options
from keras_pcgan.sampling.model import Model
from keras_pcgan.storage.files import parse_json, to_json
from keras_pcgan.training.graphs import graph_of, network_from
from keras_pcgan.training.optimizers import OPTIMIZERS
from keras_pcgan.training.precision import computing_in, precision
from keras_pcgan.training.selection_rules import RULES

# Each of these settings names a row of the table beside it.
_TABLES: dict[str, dict[str, Any]] = {
    "objective": OBJECTIVES,
    "measurement": MEASUREMENTS,
    "generator": GENERATORS,
    "discriminator": DISCRIMINATORS,
    "optimizer": OPTIMIZERS,
    "codec": CODECS,
    "keep": RULES,
}


@dataclass(frozen=True)
class Experiment:
    """All the parts of a run. `chosen` names the settings that its user has given.

    `gan` holds the networks in training. `model` has a float32 generator of its own, which gets the
    weights that are validated and saved.
    """

    config: Config
    chosen: tuple[str, ...]
    request: Request
    source: Source
    splits: Splits
    cluster: backend.Cluster
    gan: PCGAN
    model: Model

    def introduction(self, folder: Path) -> list[str]:
        """Tells the user how the data was taken, and what is about to be trained."""
        config, cluster, generator = self.config, self.cluster, self.gan.generator
        action = "Training the" if config.start_from is None else "Fine-tuning the"
        return [
            " ".join([*self.source.notes, *self.splits.notes]),
            f"{action} {config.start_from or config.generator} generator "
            f"({generator.count_params():,} weights, {generator.compute_dtype}) with the "
            f"{config.objective} objective "
            + (f"on {cluster.replicas} devices " if cluster.replicas > 1 else "")
            + (f"in {folder}." if cluster.is_chief else "for the first worker."),
        ]

    def networks(self) -> dict[str, Any]:
        """What a run stores so that `build` can make the same networks and codec again."""
        return {
            "generator": graph_of(self.gan.generator),
            "discriminator": graph_of(self.gan.discriminator),
            "codec": describe(CODECS, self.model.codec),
        }

    def average_weights(self) -> None:
        """Gives `model` the moving average of the generator's weights."""
        trained, saved = self.gan.generator, self.model.generator
        targets = [*saved.trainable_weights, *saved.non_trainable_weights]
        sources = [*moving_averages(self.gan.generator_optimizer), *trained.non_trainable_weights]
        for target, source in zip(targets, sources, strict=True):
            target.assign(ops.convert_to_numpy(source))

    def save_model(self, path: Path, step: int) -> None:
        self.model.provenance = replace(self.model.provenance, step=step)
        self.model.save(path)


def settled(config: Config, kind: str | None) -> Config:
    """Checks the names in `config`, and fills in what the objective or the data's `kind` decides.

    A flag that only repeats such a default then gives the same settings as leaving it out.
    """
    for setting, table in _TABLES.items():
        if (name := getattr(config, setting)) is not None:
            look_up(table, name, setting)
    objective = _objective(config, kind)
    usual = {**_usual_protocol(objective), "game_weight": objective.game_weight, "codec": kind}
    config = replace(
        config,
        **{name: value for name, value in usual.items() if getattr(config, name) is None},
        kind=kind,
        constraint_weight={x.name: x.weight for x in objective.regularisers}.get("constraint"),
    )
    if RULES[str(config.keep)].posterior not in (None, objective.posterior):
        raise InputError(
            f"--keep {config.keep} needs scores that the {config.objective} objective does not "
            "give. Choose another rule, such as proper_score."
        )
    return config


def build(
    config: Config,
    request: Request,
    source: Source | None = None,
    chosen: Collection[str] = (),
    read_run: Callable[[], dict[str, Any]] = dict,
    start: Model | None = None,
) -> Experiment:
    """Builds a new run, or the one that `read_run` describes if these are its settings and data.

    `source` is what `request` names, if that is open already. `start` is a model to fine-tune.
    """
    cluster = backend.Cluster()
    settled(config, None)  # This refuses mistyped names before any data is downloaded.
    source = source or open_source(request)
    config = settled(replace(config, z_law=start.latent.law) if start else config, source.kind)
    # Only the chief (the first worker) can see the run folder, so it tells the others its content.
    text = cluster.text_from_chief(to_json(read_run() if cluster.is_chief else {}))
    run, stored = parse_json(text.encode(), "The run"), {}
    chosen = tuple(sorted({*chosen, *run.get("given", ())}))
    if run.get("data_fingerprint") == source.fingerprint:
        with reading_fields("The run's config.json"):
            resumed = settled(config.continuing(run["settings"], chosen), source.kind)
        if not resumed.differences(run["settings"]):  # Otherwise the run folder will refuse it.
            config, stored = resumed, run["networks"]
    if config.start_from and not (start or stored):
        raise InputError(f"This run starts from {config.start_from}. Repeat its --start_from.")
    _check_shares(config, cluster.replicas)

    codec = rebuild(CODECS, stored["codec"], "codec") if stored else _codec(config, source)
    splits = source.split(codec.encode, config)
    if start and not stored:
        _check_start(start, codec)
    graphs = stored or {"generator": start and graph_of(start.generator)}
    gan, generator = _networks(config, codec, splits.train.shape, cluster, graphs)
    if start and not stored:
        gan.generator.set_weights(start.generator.get_weights())
    grid = source.place or Grid(splits.train.shape[::-1])
    provenance = Provenance(
        splits.train.shape[::-1],
        grid.stated_spacing,
        splits.mirrors,
        objective=config.objective,
        posterior=gan.objective.posterior,
        dataset=config.dataset,
        data_fingerprint=source.fingerprint,
        origin=grid.stated_origin,
        axes=grid.axes,
        picture_range=source.picture_range,
    )
    model = Model(
        generator,
        codec,
        z_law=config.z_law,
        z_stride=gan.latent.stride,
        measurement=gan.measurement,
        provenance=provenance,
    )
    return Experiment(config, chosen, request, source, splits, cluster, gan, model)


def _networks(
    config: Config, codec: Codec, shape: tuple[int, int], cluster: backend.Cluster, graphs: dict
) -> tuple[PCGAN, keras.Model]:
    """Returns the compiled GAN, and a float32 generator of the same form."""
    objective = _objective(config, codec.kind)
    packed = (*shape, objective.images_judged(config.pack) * codec.channels)
    builders = {
        "generator": lambda: _generator(config, codec, shape),
        "discriminator": lambda: DISCRIMINATORS[config.discriminator](
            packed, objective.conditional, config.width
        ),
    }

    def network(name: str, dtype: str) -> keras.Model:
        with computing_in(dtype):
            return network_from(graphs[name], dtype) if graphs.get(name) else builders[name]()

    offered = {
        "density": config.density,
        "varied": config.varied_layouts,
        "random": config.random_boxes,
        "acceleration": config.acceleration,
        "facies": bool(codec.domain.codes),
    }
    measurement = _call_with(MEASUREMENTS[config.measurement], offered)
    keras.utils.set_random_seed(config.seed)
    with cluster.scope():
        generator, discriminator = (network(name, precision()) for name in builders)
        _check_size(generator, shape, config)
        parts = {"generator": generator, "discriminator": discriminator, "measurement": measurement}
        gan = _call_with(PCGAN, asdict(config) | parts)
        OPTIMIZERS[config.optimizer].compile(gan)
    return gan, network("generator", "float32")


def _call_with(function: Callable[..., Any], offered: dict[str, Any], *arguments: Any) -> Any:
    """Calls `function` with those of the `offered` keyword arguments that it has parameters for."""
    names = inspect.signature(function)
    return function(*arguments, **{k: v for k, v in offered.items() if k in names.parameters})


def _objective(config: Config, kind: str | None) -> Objective:
    options = _call_with(Options, asdict(config) | {"facies": kind == "facies"})
    return OBJECTIVES[config.objective](options)


def _usual_protocol(objective: Objective) -> presets.Settings:
    """The protocol for a user's own objective, where neither a preset nor a flag gives one."""
    if objective.posterior:
        return presets.RCGAN_PROTOCOL if objective.reward else presets.POSTERIOR_PROTOCOL
    return presets.CALIBRATED_PROTOCOL if objective.score else presets.PAPER_PROTOCOL


def _codec(config: Config, source: Source) -> Codec:
    row = CODECS[str(config.codec)]
    if row.kind != source.kind:
        raise InputError(
            f"--codec {config.codec} takes {row.kind} data, but this was taken for {source.kind}. "
            "Choose another codec, or pass --kind."
        )
    return row.for_source(source, config)


def _generator(config: Config, codec: Codec, shape: tuple[int, int]) -> keras.Model:
    row = GENERATORS[config.generator]
    parameters = dict(list(inspect.signature(row).parameters.items())[2:])
    for name in config.generator_options:
        look_up(parameters, name, f"option of the {config.generator} generator:")
    # Unless one of the codec's options tells it otherwise, a generator draws values in [-1, 1].
    if codec.image_type != Codec.image_type and not parameters.keys() & codec.generator_options:
        raise InputError(
            f"The generator {config.generator} draws {Codec.image_type}, and not "
            f"{codec.image_type}. Use --generator rcgan."
        )
    options = {"side": shape[0], **codec.generator_options, **config.generator_options}
    return _call_with(row, options, codec.channels, config.width)


def _check_size(generator: keras.Model, shape: tuple[int, int], config: Config) -> None:
    height, width = generator.inputs[0].shape[1:3]
    if height and (height, width) != shape:
        raise InputError(
            f"The generator {config.start_from or config.generator} draws only {width} × {height} "
            f"pixels, and these images have {shape[1]} × {shape[0]}. Choose another."
        )


def _check_start(start: Model, codec: Codec) -> None:
    wanted, found = (f"{x.kind} images of {x.channels} channel(s)" for x in (codec, start.codec))
    if (codec.channels, codec.image_type) != (start.codec.channels, start.codec.image_type):
        raise InputError(
            f"--start_from {start.name} draws {found}, but this data makes {wanted}. Two facies "
            "take one channel, and more take one each. Choose another model, or leave it out."
        )
    if graph_of(start.generator) is None:
        raise InputError(f"--start_from {start.name} has layers that Keras cannot save and copy.")


def _check_shares(config: Config, replicas: int) -> None:
    if replicas > 1 and config.batch_size % (replicas * config.pack):
        raise InputError(
            f"{replicas} devices share each batch in packs of {config.pack}, so --batch_size "
            f"must be a multiple of {replicas * config.pack}, but is {config.batch_size}."
        )
