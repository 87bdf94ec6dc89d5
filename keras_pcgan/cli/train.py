"""`pcgan train`."""

import shlex
from dataclasses import fields

from keras_pcgan.cli.command import (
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


def run(given: Given) -> int:
    names = [field.name for field in fields(Config)]
    settings = {name: given[flag_name(name)] for name in names if flag_name(name) in given}
    config, budget = resolve(settings), _budget(given)
    _refuse_idle_flags(given, config)
    run_dir = given.get("run_dir") or default_run_dir(given.get("data"), settings)

    load_backend(onednn=config.batch_size > 1)  # It is very slow on lone images.
    from keras_pcgan.data.datasets import Request, open_source
    from keras_pcgan.terminal import say
    from keras_pcgan.training.experiment import build
    from keras_pcgan.training.run_folder import RunFolder
    from keras_pcgan.training.trainer import train

    request = Request(**{field.name: given.get(field.name) for field in fields(Request)})
    experiment = build(config, open_source(request))
    say(
        " ".join([*experiment.source.notes, *experiment.splits.notes]),
        f"Training the {config.generator} generator ({experiment.gan.generator.count_params():,} "
        f"weights) with the {config.objective} objective in {run_dir}.",
    )
    if signal := train(experiment, budget or experiment.default_budget, RunFolder(run_dir)):
        return 128 + signal
    say(f"Next: pcgan sample --model {shlex.quote(str(run_dir))}, or pcgan export.")
    return 0


def _budget(given: Given) -> Budget | None:
    limits = {field.name: given[field.name] for field in fields(Budget) if field.name in given}
    if len(limits) > 1:
        raise InputError(f"Give one budget, not both --{' and --'.join(limits)}.")
    return Budget(**limits) if limits else None


def _refuse_idle_flags(given: Given, config: Config) -> None:
    reason = f"under the {config.objective} objective"
    if config.objective in ("gan", "cgan"):
        refuse(given, ["lambda"], reason)
    if config.objective != "pixelwise":
        refuse(given, ["constraint_loss", "constraint_reduction"], reason)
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
        Flag("grid", "NX,NY", "The size of a GSLIB grid whose header lacks it.", pair(int)),
        VARIABLE,
        Flag("run_dir", "DIR", "Where the run lives. [runs/, named after the flags]", path),
        Flag("minutes", "NUMBER", "The whole run's budget. [compact: up to 15]", float),
        Flag("epochs", "COUNT", "Or this one. [paper: 150, and 40 on one large image]", int),
        Flag("max_steps", "COUNT", "Or this one.", int),
        Flag("preset", "NAME", "paper or compact. [paper for its five datasets, else compact]"),
        Flag(
            "generator",
            "NAME",
            "dcgan, unet_res_cifar, up_dil, up_encdec, unet, res, unet_res or compact.",
        ),
        Flag("discriminator", "NAME", "dcgan, cifar, celeba, patchgan or compact."),
        Flag("width", "NUMBER", "Scales the hidden layers of both networks. [1]", float),
        Flag("objective", "NAME", "pixelwise, gan, cgan or calibrated."),
        Flag("lambda", "NUMBER", "The weight of the constraint term.", float),
        Flag("constraint_loss", "NAME", "l2, or l1 for Laplace noise. [l2]"),
        Flag("constraint_reduction", "NAME", "sum, as in Eq. 13, or mean per known value. [sum]"),
        Flag("pack", "COUNT", "How many images the discriminator sees at once (PacGAN).", int),
        Flag("measurement", "NAME", "What is known of an image: pixels."),
        Flag("density", "SHARE", "The usual share of known pixels. [0.005]", float),
        Flag("image_size", "PIXELS", "The side of patches, or of a folder's pictures.", int),
        Flag("mirror", "", "Flip patches where the image is symmetric. --nomirror never does."),
        Flag("batch_size", "COUNT", "Constraint maps in a step.", int),
        Flag("learning_rate", "NUMBER", "The generator's. The discriminator's follows it.", float),
        Flag("seed", "NUMBER", "Decides the first weights, the data order and the noise. [0]", int),
    ),
    run,
)
