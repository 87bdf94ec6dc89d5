"""`pcgan train`."""

import shlex
from dataclasses import dataclass, fields
from pathlib import Path

from keras_pcgan.cli.command import (
    NODATA,
    VARIABLE,
    Command,
    Flag,
    Given,
    existing_path,
    pair,
    path,
    refuse,
)
from keras_pcgan.cli.startup import load_backend
from keras_pcgan.config import Budget, Config, default_run_dir, flag_name, resolve
from keras_pcgan.errors import InputError

# The objectives of ours on which each flag has an effect.
_OBJECTIVE_FLAGS = {
    "lambda": ("pixelwise", "calibrated"),
    "constraint_loss": ("pixelwise",),
    "constraint_reduction": ("pixelwise",),
    "samples": ("rcgan", "ohayon", "l2_variance"),
}
_OUR_OBJECTIVES = (
    "gan",
    "cgan",
    "adler",
    *_OBJECTIVE_FLAGS["lambda"],
    *_OBJECTIVE_FLAGS["samples"],
)
_MEASUREMENT_FLAGS = {"density": "pixels", "random_boxes": "box"}


@dataclass(frozen=True)
class Prepared:
    """A run whose flags have been checked."""

    given: Given
    config: Config
    budget: Budget | None
    run_dir: Path

    def train(self) -> int:
        from keras_pcgan.data.datasets import Request, open_source

        request = Request(**{field.name: self.given.get(field.name) for field in fields(Request)})
        # The user's files come first, so that bad ones are refused without waiting for Keras.
        source = open_source(request) if request.data else None

        load_backend(onednn=self.config.batch_size > 1)  # It is very slow on lone images.
        from keras_pcgan.terminal import say
        from keras_pcgan.training.experiment import build
        from keras_pcgan.training.run_folder import RunFolder
        from keras_pcgan.training.trainer import train

        config = self.config
        experiment = build(config, request, source)
        cluster, generator = experiment.cluster, experiment.gan.generator
        say(
            " ".join([*experiment.source.notes, *experiment.splits.notes]),
            f"Training the {config.generator} generator ({generator.count_params():,} weights, "
            f"{generator.compute_dtype}) with the {config.objective} objective "
            + (f"on {cluster.replicas} devices " if cluster.replicas > 1 else "")
            + (f"in {self.run_dir}." if cluster.is_chief else "for the chief."),
        )
        budget = self.budget or experiment.default_budget
        signal = train(experiment, budget, RunFolder(self.run_dir))
        return 128 + signal if signal else 0


def prepare(given: Given) -> Prepared:
    names = [field.name for field in fields(Config)]
    settings = {name: given[flag_name(name)] for name in names if flag_name(name) in given}
    config, budget = resolve(settings), _budget(given)
    _refuse_idle_flags(given, config)
    run_dir = given.get("run_dir") or default_run_dir(given.get("data"), settings)
    return Prepared(given, config, budget, run_dir)


def run(given: Given) -> int:
    prepared = prepare(given)
    if not (status := prepared.train()):
        model = shlex.quote(str(prepared.run_dir))
        print(f"Next: pcgan sample --model {model}, pcgan evaluate or pcgan export.")
    return status


def _budget(given: Given) -> Budget | None:
    limits = {field.name: given[field.name] for field in fields(Budget) if field.name in given}
    if len(limits) > 1:
        raise InputError(f"Give one budget, not both --{' and --'.join(limits)}.")
    return Budget(**limits) if limits else None


def _refuse_idle_flags(given: Given, config: Config) -> None:
    for name, objectives in _OBJECTIVE_FLAGS.items():
        if config.objective in _OUR_OBJECTIVES and config.objective not in objectives:
            refuse(given, [name], f"under the {config.objective} objective")
    for name, measurement in _MEASUREMENT_FLAGS.items():
        if config.measurement != measurement:
            refuse(given, [name], f"without --measurement {measurement}")
    if not config.augment:
        refuse(given, ["mirror"], f"under the {config.preset} preset, which never mirrors")
    elif config.dataset in ("fashion_mnist", "cifar10", "celeba") or (
        "data" in given and given["data"].is_dir()
    ):
        refuse(given, ["mirror"], "on a collection of pictures, which are never mirrored")


COMMAND = Command(
    "Train a generator, or resume its training.",
    "pcgan train --data ti.gslib --run_dir runs/ti",
    (
        Flag("dataset", "NAME", "fashion_mnist, cifar10, celeba, texture, subsurface or channels."),
        Flag("data", "PATH", "A training image, or a folder of pictures.", existing_path),
        Flag("kind", "NAME", "facies, continuous or picture. [detected]"),
        Flag("grid", "NX,NY", "The size of a grid whose file does not give it.", pair(int)),
        Flag("cell_size", "DX,DY", "That of the training image. [as its file says]", pair(float)),
        VARIABLE,
        NODATA,
        Flag("run_dir", "DIR", "Where the run lives. [runs/, named after the flags]", path),
        Flag("minutes", "NUMBER", "The whole run's budget. [compact, rcgan: up to 15]", float),
        Flag("epochs", "COUNT", "Or this one. [paper: 150, and 40 on one large image]", int),
        Flag("max_steps", "COUNT", "Or this one.", int),
        Flag(
            "preset",
            "NAME",
            "paper, compact or rcgan. [rcgan for box and mri, paper for its five datasets, else "
            "compact]",
        ),
        Flag(
            "generator",
            "NAME",
            "dcgan, unet_res_cifar, up_dil, up_encdec, unet, res, unet_res, compact or rcgan.",
        ),
        Flag("discriminator", "NAME", "dcgan, cifar, celeba, patchgan, compact or rcgan."),
        Flag("width", "NUMBER", "Scales the hidden layers of both networks. [1]", float),
        Flag(
            "objective",
            "NAME",
            "pixelwise, gan, cgan, calibrated, rcgan, adler, ohayon or l2_variance.",
        ),
        Flag("lambda", "NUMBER", "The weight of the constraint term.", float),
        Flag("constraint_loss", "NAME", "l2, or l1 for Laplace noise. [l2]"),
        Flag("constraint_reduction", "NAME", "sum, as in Eq. 13, or mean per known value. [sum]"),
        Flag(
            "samples", "COUNT", "rcGAN's P: how many samples a supervised term averages. [2]", int
        ),
        Flag("game_weight", "NUMBER", "The weight of the generator's adversarial loss.", float),
        Flag("pack", "COUNT", "How many images the discriminator sees at once (PacGAN).", int),
        Flag("measurement", "NAME", "What is known of an image: pixels, box or mri."),
        Flag("density", "SHARE", "pixels: the usual share that is known. [0.005]", float),
        Flag("random_boxes", "", "box: holes anywhere, and not the centred one."),
        Flag("acceleration", "NUMBER", "mri: one column in this many is measured. [8]", float),
        Flag("coils", "COUNT", "mri: how many virtual coils. [up to 8]", int),
        Flag("image_size", "PIXELS", "The side of patches, or of a folder's pictures.", int),
        Flag("mirror", "", "Flip patches where the image is symmetric. --nomirror never does."),
        Flag("batch_size", "COUNT", "Constraint maps in a step.", int),
        Flag("optimizer", "NAME", "adam, adam_wgan, muon or muon_fast_critic."),
        Flag("learning_rate", "NUMBER", "The generator's. The discriminator's follows it.", float),
        Flag("seed", "NUMBER", "Decides the first weights, the data order and the noise. [0]", int),
    ),
    run,
)
