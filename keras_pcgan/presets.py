"""Every choice of a training recipe, as data. `Config` says what each setting means."""

from typing import Any

type Settings = dict[str, Any]

# A protocol says how the data is prepared and split, and which weights a run keeps.
PAPER_PROTOCOL: Settings = {
    "facies_distances": False,
    "varied_layouts": False,
    "any_mask": False,
    "even_coverage": False,
    "match_histogram": False,
    "guides": False,
    "maps_apart": True,
    "keep": "nearest_ideal",
}
CALIBRATED_PROTOCOL: Settings = {
    "facies_distances": True,
    "varied_layouts": True,
    "any_mask": True,
    "even_coverage": True,
    "match_histogram": True,
    "guides": True,
    "maps_apart": False,
    "keep": "proper_score",
}
POSTERIOR_PROTOCOL: Settings = PAPER_PROTOCOL | {"maps_apart": False, "keep": "lowest_cfid"}
RCGAN_PROTOCOL: Settings = POSTERIOR_PROTOCOL | {"keep": "honest_spread"}

_CRITIC = {"gradient_penalty": 10.0, "drift": 0.001}
_OHAYON = {**POSTERIOR_PROTOCOL, "game_weight": 1e-3, "loss_weights": {"l2": 1.0, **_CRITIC}}

# A method is an objective with the weights of its losses, and the protocol that suits it. A preset
# includes one, and `--objective` swaps it for another. Flags then override any single setting.
METHODS: dict[str, Settings] = {
    "pixelwise": {**PAPER_PROTOCOL, "game_weight": 1.0, "constraint_weight": 1.0},
    "gan": {**PAPER_PROTOCOL, "game_weight": 1.0},
    "cgan": {**PAPER_PROTOCOL, "game_weight": 1.0},
    "calibrated": {
        **CALIBRATED_PROTOCOL,
        "game_weight": 1.0,
        "constraint_weight": 4.0,
        "loss_weights": {
            "proper_score": 12.0,
            "dense_agreement": 4.0,
            "variogram": 2.0,
            "known_contrast": 0.0,
            "chroma": 0.0,
            "guide": 8.0,
            "guided_agreement": 1.0,
            "gradient_penalty": 0.001,
        },
    },
    "rcgan": {**RCGAN_PROTOCOL, "game_weight": 0.4, "loss_weights": {"l1": 1.0, **_CRITIC}},
    "adler": {
        **POSTERIOR_PROTOCOL,
        "game_weight": 1.0,
        "loss_weights": _CRITIC,
        # Adler's only loss is adversarial, and its generator saturates if it outlearns the critic.
        "optimizer": "muon_fast_critic",
        "learning_rate": 4e-4,
    },
    "ohayon": _OHAYON,
    "l2_variance": _OHAYON,
}

_PAPER: Settings = {
    "objective": "pixelwise",
    **METHODS["pixelwise"],
    "generator": "unet_res",
    "discriminator": "patchgan",
    "pack": 2,
    "input_noise": 0.1,
    "patch_size": 160,
    "usual_epochs": (150, 40),
}
_COMPACT: Settings = {
    "objective": "calibrated",
    **METHODS["calibrated"],
    "generator": "multiscale",
    "discriminator": "multiscale",
    "z_law": "normal",
    "augment": True,
    "optimizer": "muon",
    "learning_rate": 5e-3,
}
# The calibrated objective's own weights suit wide bodies. On other data, these take their place.
THIN_FACIES_WEIGHTS = {"known_contrast": 2.0}
TEXTURE_WEIGHTS = {
    "proper_score": 6.0,
    "variogram": 8.0,
    "known_contrast": 4.0,
    "gradient_penalty": 0.003,
}
# Colour pictures get these as well.
COLOUR_WEIGHTS = {"chroma": 6.0}
# Volumes of each kind get these on top. A heavy variogram term keeps specks out of facies, but a
# continuous volume would meet it with a few spots of extreme values.
VOLUME_WEIGHTS = {
    "facies": {"known_contrast": 6.0, "variogram": 8.0},
    "continuous": {"variogram": 1.0},
}
# The usual strides of `compact` are too coarse for small pictures, so those get these settings.
SMALL_PICTURES: Settings = {"strides": (2, 2), "depth": 2, "batch_size": 32}
_RCGAN: Settings = {
    "objective": "rcgan",
    **METHODS["rcgan"],
    "generator": "rcgan",
    "discriminator": "rcgan",
    "measurement": "box",
    "z_law": "normal",
    "optimizer": "muon",
    "learning_rate": 3e-3,
    "batch_size": 16,
    "patch_size": 64,
}
_DCGAN = {"generator": "dcgan", "discriminator": "dcgan", "pack": 1}

# A preset lists the settings in which it differs from the defaults of `Config`.
PRESETS: dict[str, Settings] = {
    "paper": _PAPER,
    "paper_fashion_mnist": _PAPER | _DCGAN | {"batch_size": 32, "learning_rate": 1e-3},
    "paper_cifar10": _PAPER | {"generator": "unet_res_cifar", "discriminator": "cifar"},
    "paper_celeba": _PAPER | {"discriminator": "celeba"},
    "compact": _COMPACT,
    "compact_small": _COMPACT | SMALL_PICTURES,
    "rcgan": _RCGAN,
    # Slices are large and have many channels, so fewer fit in a batch.
    "rcgan_mri": _RCGAN | {"measurement": "mri", "batch_size": 4},
}

# Without `--preset`, the measurement, or else the dataset, picks one here. The rest get `compact`.
DEFAULT_PRESETS = {
    **dict.fromkeys(["box", "mri"], "rcgan"),
    **dict.fromkeys(["fashion_mnist", "cifar10", "celeba", "texture", "subsurface"], "paper"),
}
# For these measurements and datasets, a general preset is replaced by a more specific one.
VARIANTS = {
    ("paper", "fashion_mnist"): "paper_fashion_mnist",
    ("paper", "cifar10"): "paper_cifar10",
    ("paper", "celeba"): "paper_celeba",
    ("compact", "fashion_mnist"): "compact_small",
    ("compact", "cifar10"): "compact_small",
    ("rcgan", "mri"): "rcgan_mri",
}
