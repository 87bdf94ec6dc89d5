"""What a user can set for training and for sampling. Each entry under "Args:" is also a flag.

A run's settings are the defaults, then those of a preset, then the flags.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from typing import Any

from keras_pcgan.errors import InputError, check_integer, look_up
from keras_pcgan.limits import MAX_SEED
from keras_pcgan.mri import ACCELERATION
from keras_pcgan.options import (
    AnyMap,
    Counts,
    FaciesCodes,
    FaciesMaps,
    GridFile,
    Lengths,
    MaskFile,
    TableFile,
    TrainingFile,
    flag_name,
)
from keras_pcgan.presets import DEFAULT_PRESETS, METHODS, PAPER_PROTOCOL, PRESETS, VARIANTS

STRIDES = ((4, 4), (8, 2), (2, 8), (2, 2), (4, 4, 1), (2, 2, 1))
_METHOD_SETTINGS = (*PAPER_PROTOCOL, "game_weight", "constraint_weight", "loss_weights")


@dataclass(frozen=True)
class Request:
    """Which training data to open, and how to read it. `Config` describes the other fields.

    Args:
        dataset: fashion_mnist, cifar10, celeba, texture, subsurface, channels or channels_3d.
        kind: facies, continuous or picture. [detected]
        grid: The size of a grid whose file does not give it.
        cell_size: The size of the training image's cells. [as its file says]
        variable: Which variable, band or array of the file to read.
        nodata: More numbers that stand for a missing value, such as -1.
        downscale: Make a picture this many times smaller, so that large features train sooner.
        stack: Take the layers of a TIFF or NPY file for separate 2D images, and not for a volume.
        auxiliary: A second variable on the training image's cells, such as depth or impedance.
    """

    dataset: str | None = None
    data: TrainingFile | None = None
    kind: str | None = None
    image_size: int | None = None
    grid: Counts | None = None
    variable: str | None = None
    measurement: str | None = None
    coils: int | None = None
    max_volumes: int | None = None
    acceleration: float = ACCELERATION
    cell_size: Lengths | None = None
    nodata: tuple[float, ...] | None = None
    downscale: int | None = None
    stack: bool | None = None
    auxiliary: TrainingFile | None = None

    def __post_init__(self) -> None:
        if self.downscale is not None:
            check_integer(self.downscale, "--downscale", 1, 64)


@dataclass(frozen=True)
class Budget:
    """How long to train, in all. Of the limits that are set, the first to be reached counts.

    Args:
        minutes: How long the whole run may take. [compact and rcgan: up to 15; volumes: 30]
        epochs: How many epochs the whole run takes. [paper: 150, and 40 on one large image]
        max_steps: How many steps the whole run takes.
    """

    epochs: int | None = None
    max_steps: int | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"--{name} must be above 0, but is {value}.")


@dataclass(frozen=True)
class Config:
    """Everything that decides a run's result, but for its data and its budget.

    Six fields have no flag. `patch_size` is the default `image_size` on one large image. A run
    without a budget trains for `usual_epochs` (a pair: on a collection, and on one image), or if
    that is None, for `usual_minutes`. `start_from` names the model that a run fine-tunes. An
    auxiliary variable has an `auxiliary_digest`, and decides the `held_out_side`.

    Args:
        preset: The defaults of all the settings below: paper, paper_fashion_mnist, paper_cifar10,
            paper_celeba, compact, compact_small, rcgan or rcgan_mri. [rcgan for box and mri, paper
            for the five datasets of Ruffino et al., else compact]
        generator: dcgan, dcgan_masked, unet_res_cifar, up_dil, up_encdec, unet, res, unet_res,
            multiscale, compact or rcgan.
        generator_options: More arguments for the generator, such as smooth=0. [fitted to the data]
        discriminator: dcgan, cifar, celeba, patchgan, multiscale, compact or rcgan.
        strides: For multiscale, the cells along x and y that its finest level takes as one: 4,4 or
            8,2 or 2,8 or 2,2, and in a volume 4,4,1 or 2,2,1. [fitted to the image]
        depth: For multiscale, how often it halves that level: 2 or 3. [fitted to the image]
        width: Scales the hidden layers of both networks. [1]
        z_law: The distribution of the generator's noise: uniform or normal.
        objective: pixelwise, gan, cgan, calibrated, rcgan, adler, ohayon or l2_variance.
        constraint_weight: λ, the weight of the constraint term.
        constraint_loss: l2, or l1 for Laplace noise. [l2]
        constraint_reduction: sum, as in Eq. 13 of Ruffino et al., or mean per known value. [sum]
        game_weight: The weight of the generator's adversarial loss.
        loss_weights: The weights of the objective's other losses, which --dry_run lists.
        samples: How many samples rcGAN averages to compare with the real image (its P). [2]
        pack: How many images the discriminator sees at once (PacGAN).
        input_noise: The standard deviation of the noise on the discriminator's images.
        measurement: What is known of an image: pixels, box or mri.
        density: For pixels, the usual share that is known. [0.005]
        varied_layouts: For pixels, vary the share known, and put some in clusters or lines.
        any_mask: For pixels, train on empty and dense masks, holes and known areas too.
        random_boxes: For box, put holes anywhere, and not just in the centre.
        acceleration: For mri, one column of k-space in this many is measured. [8]
        coils: For mri, how many virtual coils. [up to 8]
        max_volumes: For mri, use only this many of the folder's scans. [all]
        codec: How values reach the networks: continuous, picture, facies or mri. [as --kind]
        facies_distances: Learn facies as distances to their boundaries, and not as ±1.
        maps_apart: As Ruffino et al. do, take known pixels only from a fifth of the images, which
            the discriminator never sees.
        even_coverage: Learn from the edges of a training image as much as from its middle, and hold
            out the strip that the image can best spare.
        image_size: The side of patches, or of a collection's pictures.
        augment: Stretch the patches of a small training image, and mirror them where allowed.
        mirror: Mirror patches where the image is symmetric. --nomirror never does.
        batch_size: How many examples a training step takes.
        optimizer: adam, adam_wgan, muon or muon_fast_critic.
        learning_rate: The generator's rate. The optimizer sets the discriminator's from it.
        match_histogram: Correct the saved model's facies proportions, or a continuous field's
            histogram, to those of the training data.
        guides: Learn to follow probabilities of facies, or the trend of a continuous field.
        keep: The rule that picks the weights to keep: proper_score, nearest_ideal, honest_spread,
            lowest_cfid or latest.
        seed: Decides the first weights, the order of the data and the noise. [0]
    """

    preset: str
    generator: str
    discriminator: str
    objective: str
    generator_options: dict[str, float] = field(default_factory=dict)
    strides: Counts | None = None
    depth: int | None = None
    width: float = 1.0
    z_law: str = "uniform"
    start_from: str | None = None
    constraint_weight: float | None = None
    constraint_loss: str = "l2"
    constraint_reduction: str = "sum"
    game_weight: float | None = None
    loss_weights: dict[str, float] = field(default_factory=dict)
    samples: int = 2
    pack: int = 1
    input_noise: float = 0.0
    measurement: str = "pixels"
    density: float = 0.005
    varied_layouts: bool | None = None
    any_mask: bool | None = None
    random_boxes: bool = False
    acceleration: float = ACCELERATION
    coils: int | None = None
    max_volumes: int | None = None
    dataset: str | None = None
    kind: str | None = None
    codec: str | None = None
    facies_distances: bool | None = None
    maps_apart: bool | None = None
    even_coverage: bool | None = None
    auxiliary_digest: str | None = None
    held_out_side: str | None = None
    image_size: int | None = None
    patch_size: int = 96
    augment: bool = False
    mirror: bool = True
    batch_size: int = 8
    optimizer: str = "adam"
    learning_rate: float = 2e-4
    usual_epochs: tuple[int, int] | None = None
    usual_minutes: float = 15.0
    match_histogram: bool | None = None
    guides: bool | None = None
    keep: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_integer(self.pack, "--pack", 1, 64)
        check_integer(self.samples, "--samples", 1, 64)
        check_integer(self.batch_size, "--batch_size", 1, 4096)
        check_integer(self.seed, "--seed", 0, MAX_SEED)
        if self.image_size is not None:
            check_integer(self.image_size, "--image_size", 16, 1024)
            if self.image_size % 4:
                raise InputError(f"--image_size must be a multiple of 4, but is {self.image_size}.")
        if self.strides is not None and tuple(self.strides) not in STRIDES:
            allowed = " or ".join(",".join(map(str, each)) for each in STRIDES)
            raise InputError(f"--strides must be {allowed}, but is {self.strides}.")
        if self.depth is not None:
            check_integer(self.depth, "--depth", 2, 3)
        if self.batch_size < self.pack:
            raise InputError(
                f"A pack holds different images of one batch, so --batch_size ({self.batch_size}) "
                f"must be at least --pack ({self.pack})."
            )
        for name, highest in (("density", 1), ("width", 8), ("learning_rate", math.inf)):
            if not 0 < getattr(self, name) <= highest:
                raise InputError(
                    f"--{name} must be above 0 and at most {highest}, but is {getattr(self, name)}."
                )
        sizes = [(x, getattr(self, x)) for x in ("constraint_weight", "game_weight", "input_noise")]
        for name, value in [*sizes, *(("loss_weights", x) for x in self.loss_weights.values())]:
            if not 0 <= (value or 0) < math.inf:
                raise InputError(f"--{flag_name(name)} must be 0 or more, but is {value}.")

    def differences(self, stored: dict[str, Any]) -> list[str]:
        """Says how these settings differ from those that a run folder holds."""
        return [
            f"{flag_name(name)} is {stored[name]} there and {value} here"
            for name, value in vars(self).items()
            if name in stored and stored[name] != value
        ]

    def preferring(self, defaults: dict[str, Any], chosen: Collection[str]) -> Config:
        """Returns these settings, with the value in `defaults` for each that was never `chosen`.

        This fits a preset to the data, and lets a run resume after a release has changed its
        preset. The settings by which the data was read always count as chosen.
        """
        fixed = {"auxiliary_digest", *chosen, *(each.name for each in fields(Request))}
        weights = defaults.get("loss_weights", {})
        weights = {k: v for k, v in weights.items() if chosen_loss(k) not in chosen}
        settings = {k: v for k, v in defaults.items() if k not in fixed}
        settings["loss_weights"] = self.loss_weights | weights
        return replace(self, **settings)


def chosen_loss(name: str) -> str:
    """How a list of chosen settings names one entry of `loss_weights`."""
    return f"loss_weights.{name}"


def resolve(given: dict[str, Any]) -> Config:
    """Returns the settings that result from those that were `given`."""
    subjects = given.get("measurement", ""), given.get("dataset", "")
    usual = next((DEFAULT_PRESETS[x] for x in subjects if x in DEFAULT_PRESETS), "compact")
    name = given.get("preset", usual)
    name = next((VARIANTS[name, x] for x in subjects if (name, x) in VARIANTS), name)
    settings = look_up(PRESETS, name, "preset")
    objective: Any = given.get("objective", settings["objective"])
    if objective != settings["objective"]:
        settings = {k: v for k, v in settings.items() if k not in _METHOD_SETTINGS}
        settings |= METHODS.get(objective, {})
    usual_weights = METHODS.get(objective, {}).get("loss_weights", {})
    for loss in given.get("loss_weights", {}) if objective in METHODS else ():
        look_up(usual_weights, loss, f"loss of the {objective} objective:")
    weights = usual_weights | settings.get("loss_weights", {}) | given.get("loss_weights", {})
    given = given | {"preset": name, "loss_weights": weights}
    return Config(**settings | given)


@dataclass(frozen=True)
class SiteOptions:
    """Where the grid to fill lies, and what is known on it.

    Args:
        points: A table of wells or of logged intervals, a LAS file, or a folder of those.
        collars: A table of each hole's x, y and elevation, if the logs lack them.
        survey: A table of each hole's measured depth, inclination and azimuth.
        z_unit: The unit of the grid's vertical, m or ft, if some depths are in feet.
        grid: The number of cells along x, y and, for a volume, z. [without wells: as trained]
        origin: The grid's south-west corner, at its bottom. [that of --observed, or 0,0]
        cell_size: The size of a cell, in the units of x and y. [that of --observed, or 1,1]
        crs: The coordinate system of the output files, such as EPSG:25832. [that of --observed]
        columns: The columns of the wells' table, by name or number, if they are not recognised.
        value_column: Which column holds the value, if several could.
        codes: The code of each facies name, or a file of two columns.
        nodata: More numbers that stand for a missing value, such as -1.
        drop_outside: Leave out wells that lie outside the grid.
        mask: A picture that is white where --observed is unknown.
        slice: One slice of an MRI scan, counted from 0. [all]
        variable: Which variable, band or array to read from --data, or else from --observed.
    """

    points: TableFile | None = None
    observed: GridFile | None = None
    grid: Counts | None = None  # From Python, this may be a whole `Grid`.
    origin: Lengths | None = None
    cell_size: Lengths | None = None
    crs: str | None = None
    columns: dict[str, str] | None = None
    value_column: str | None = None
    codes: FaciesCodes | None = None
    nodata: tuple[float, ...] | None = None
    drop_outside: bool = False
    mask: MaskFile | None = None
    slice: int | None = None
    variable: str | None = None
    collars: TableFile | None = None
    survey: TableFile | None = None
    z_unit: str | None = None

    @property
    def shape(self) -> Counts | None:
        return getattr(self.grid, "shape", self.grid)


@dataclass(frozen=True)
class SteeringOptions:
    """What is known of a site beside its wells.

    A map is a number, a grid, a table of points or a table by height. FILE:COLUMN picks a column.

    Args:
        probability: A facies's target proportion, or a map of its probability. Repeatable.
        trend: The mean of a continuous field, or a map of its local mean.
        auxiliary: A map of the variable that the model was trained with.
        rotation: Turn the geology clockwise by this many degrees, or by a smooth map of them.
        stretch: Make bodies this many times as large, along the training image's axes.
        active: A map that is 0 or blank outside the site, where the results are left empty.
    """

    probability: FaciesMaps | None = None
    trend: AnyMap | None = None
    auxiliary: AnyMap | None = None
    rotation: AnyMap | None = None
    stretch: Lengths | None = None
    active: AnyMap | None = None
