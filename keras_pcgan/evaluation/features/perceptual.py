"""LPIPS (Zhang et al., 2018, version 0.1 on VGG-16) and DISTS (Ding et al., 2020).

Both compare the maps of VGG-16 under learned weights, which come in their makers' packages.
"""

from collections.abc import Callable
from functools import partial
from importlib import metadata

import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.errors import InputError
from keras_pcgan.evaluation.features.batched import Batched
from keras_pcgan.evaluation.features.vgg16 import STAGES, Trunk, input_shape
from keras_pcgan.storage.cache import cached_weights

_NAMES = ("lpips", "dists")
_SPACE = (1, 2)
# As in the makers' code, images keep their size, unless they are too small for four poolings.
_SMALLEST_SIDE = 16


def open_perceptual() -> Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]]:
    """Returns a function from two stacks [n, H, W, 1 or 3] in [−1, 1] to `lpips` and `dists` [n].

    Both are 0 for equal images. A pair takes four passes through VGG-16.
    """
    lpips_weights, alpha, beta = cached_weights("perceptual", _makers_weights)
    trunk = Trunk()

    def dists_maps(images: Tensor) -> list[Tensor]:
        return [(images + 1) / 2, *trunk.maps(images, _l2_pool)]

    def both(a: Tensor, b: Tensor) -> Tensor:
        lpips = _lpips(trunk.maps(a), trunk.maps(b), lpips_weights)
        return ops.stack([lpips, _dists(dists_maps(a), dists_maps(b), alpha, beta)], axis=1)

    shape = partial(input_shape, smallest_side=_SMALLEST_SIDE)
    distances = Batched(both, trunk.variables, shape, len(_NAMES))
    return lambda a, b: dict(zip(_NAMES, distances(a, b).T, strict=True))


def _lpips(first: list[Tensor], second: list[Tensor], weights: np.ndarray) -> Tensor:
    """The weighted mean squared difference of each channel, between vectors of unit length."""

    def unit(maps: Tensor) -> Tensor:
        return maps / (ops.sqrt(ops.sum(ops.square(maps), axis=-1, keepdims=True)) + 1e-10)

    gaps = [
        ops.mean(ops.square(unit(a) - unit(b)), _SPACE) for a, b in zip(first, second, strict=True)
    ]
    return ops.sum(ops.concatenate(gaps, axis=-1) * weights, axis=-1)


def _dists(
    first: list[Tensor], second: list[Tensor], alpha: np.ndarray, beta: np.ndarray
) -> Tensor:
    """DISTS: how each channel differs in its mean (texture) and in the rest (structure)."""
    textures, structures = [], []
    for a, b in zip(first, second, strict=True):
        mean_a, mean_b = (ops.mean(maps, _SPACE, keepdims=True) for maps in (a, b))
        textures.append(_unlikeness(mean_a, mean_b))
        structures.append(_unlikeness(a - mean_a, b - mean_b))
    weights = np.concatenate([alpha, beta])
    return ops.sum(ops.concatenate(textures + structures, axis=-1) * weights, -1) / weights.sum()


def _unlikeness(a: Tensor, b: Tensor) -> Tensor:
    """1 − (2 E[ab] + c) / (E[a²] + E[b²] + c) for each channel, in a form that is never below 0."""
    power = ops.mean(ops.square(a) + ops.square(b), _SPACE)
    return ops.mean(ops.square(a - b), _SPACE) / (power + 1e-6)


def _l2_pool(maps: Tensor) -> Tensor:
    """Halves the size, by the root mean square under a 3 × 3 Hann window."""
    taps = np.array([0.25, 0.5, 0.25], np.float32)
    window = np.tile(np.outer(taps, taps)[..., None, None], (1, 1, maps.shape[-1], 1))
    padded = ops.pad(ops.square(maps), [(0, 0), (1, 1), (1, 1), (0, 0)])
    return ops.sqrt(ops.depthwise_conv(padded, window, strides=2) + 1e-12)


def _makers_weights() -> list[np.ndarray]:
    """LPIPS's weights, and DISTS's α and β: each a vector over the channels of all stages."""
    try:
        # Only their files are read: importing the packages would load torchvision too.
        files = [
            metadata.distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth"),
            metadata.distribution("DISTS_pytorch").locate_file("DISTS_pytorch/weights.pt"),
        ]
        import torch
    except ImportError as error:
        raise InputError(
            "LPIPS and DISTS need their makers' weights, and PyTorch to read them once. "
            "Run: pip install 'keras-pcgan[perceptual]'"
        ) from error
    lpips, dists = (torch.load(str(file), map_location="cpu", weights_only=True) for file in files)
    stages = [lpips[f"lin{stage}.model.1.weight"] for stage in range(len(STAGES))]
    vectors = torch.cat(stages, dim=1), dists["alpha"], dists["beta"]
    return [vector.detach().numpy().ravel() for vector in vectors]
