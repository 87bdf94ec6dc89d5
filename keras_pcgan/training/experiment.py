"""Building the codec, the networks and the splits that a run's settings describe."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from keras import ops

from keras_pcgan import backend, presets
from keras_pcgan.backend.keras_internals import moving_averages
from keras_pcgan.base.saving import describe, rebuild
from keras_pcgan.codecs import CODECS, Codec
from keras_pcgan.config import Budget, Config, Request
from keras_pcgan.data.datasets import open_source
from keras_pcgan.data.images import Splits
from keras_pcgan.data.sources import Source
from keras_pcgan.errors import InputError, look_up, reading_fields
from keras_pcgan.gan import PCGAN
from keras_pcgan.grid import Grid
from keras_pcgan.measurements import MEASUREMENTS
from keras_pcgan.model.description import Provenance
from keras_pcgan.networks import DISCRIMINATORS, GENERATORS
from keras_pcgan.objectives import OBJECTIVES, Objective
from keras_pcgan.sampling.model import Model
from keras_pcgan.storage.files import parse_json, to_json
from keras_pcgan.training.graphs import graph_of
from keras_pcgan.training.guides import guides_to_learn, those_taken
from keras_pcgan.training.histogram import HistogramMatcher
from keras_pcgan.training.networks import build_networks, fitted_to_data, has_detail, objective_of
from keras_pcgan.training.optimizers import OPTIMIZERS
from keras_pcgan.training.response import ResponseMatcher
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

    def introduction(self) -> list[str]:
        """Tells the user how the data was taken, and what is about to be trained."""
        config, cluster, generator = self.config, self.cluster, self.gan.generator
        action = "Training the" if config.start_from is None else "Fine-tuning the"
        return [
            " ".join([*self.source.notes, *self.splits.notes]),
            *self.source.advice(),
            f"{action} {config.start_from or config.generator} generator "
            f"({generator.count_params():,} weights, {generator.compute_dtype}) with the "
            f"{config.objective} objective"
            + (f" on {cluster.replicas} devices" if cluster.replicas > 1 else "")
            + ("." if cluster.is_chief else " for the first worker."),
        ]

    def usual_budget(self) -> Budget:
        return self.source.budget(self.config)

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
        """Saves the averaged weights. `model` keeps the codec and guides that it trains with."""
        model = self.model
        model.provenance = replace(model.provenance, step=step)
        histogram, response = self._matchers
        codec = histogram.matched_codec(step) if self.config.match_histogram else model.codec
        model.corrected(codec, response.matched_guides(step, codec)).save(path)

    @cached_property
    def _matchers(self) -> tuple[HistogramMatcher, ResponseMatcher]:
        step_cells = self.config.batch_size * math.prod(self.splits.train.shape)
        histogram = HistogramMatcher(self.model, self.source.examples(), step_cells)
        return histogram, ResponseMatcher(self.model, step_cells)


def settled(config: Config, kind: str | None) -> Config:
    """Checks the names in `config`, and fills in what the objective or the data's `kind` decides.

    A flag that only repeats such a default then gives the same settings as leaving it out.
    """
    for setting, table in _TABLES.items():
        if (name := getattr(config, setting)) is not None:
            look_up(table, name, setting)
    objective = objective_of(config, kind)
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
    fitted_codec = _codec(config, source)
    config = fitted_to_data(config, chosen, source, fitted_codec, cluster.replicas)
    config = replace(config, **source.auxiliary_settings(config.image_size or config.patch_size))
    # Only the chief (the first worker) can see the run folder, so it tells the others its content.
    text = cluster.text_from_chief(to_json(read_run() if cluster.is_chief else {}))
    run, stored = parse_json(text.encode(), "The run"), {}
    chosen = tuple(sorted({*chosen, *run.get("given", ())}))
    if run.get("data_fingerprint") == source.fingerprint:
        with reading_fields("The run's config.json"):
            resumed = settled(config.preferring(run["settings"], chosen), source.kind)
        if not resumed.differences(run["settings"]):  # Otherwise the run folder will refuse it.
            config, stored = resumed, run["networks"]
    if config.start_from and not (start or stored):
        raise InputError(f"This run starts from {config.start_from}. Repeat its --start_from.")
    _check_shares(config, cluster.replicas)

    codec = rebuild(CODECS, stored["codec"], "codec") if stored else fitted_codec
    splits = source.split(codec.encode, config, has_detail(config, codec))
    if start and not stored:
        _check_start(start, codec)
    graphs = stored or {"generator": start and graph_of(start.generator)}
    guides, shape = guides_to_learn(config, source, codec), splits.train.shape
    gan, generator = build_networks(config, source, codec, shape, cluster, graphs, guides)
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
        downscale=request.downscale or 1,
        patch_size=config.image_size or config.patch_size,
        even_coverage=bool(config.even_coverage),
        stack=bool(request.stack),
        held_out_side=config.held_out_side,
    )
    model = Model(
        generator,
        codec,
        z_law=config.z_law,
        z_stride=gan.latent.stride,
        measurement=gan.measurement,
        provenance=provenance,
        guides=those_taken(guides, generator, config),
    )
    return Experiment(config, chosen, request, source, splits, cluster, gan, model)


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
