"""The convolutions of VGG-16, with torchvision's ImageNet weights."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import keras
import numpy as np
from keras import layers, ops
from safetensors import SafetensorError, safe_open

from keras_pcgan.backend import Tensor
from keras_pcgan.data.sources import Source
from keras_pcgan.errors import InputError
from keras_pcgan.evaluation.features import Extractor
from keras_pcgan.evaluation.features.batched import Batched
from keras_pcgan.networks.fast import accelerated
from keras_pcgan.storage.cache import arrays_key, cache_dir, cached_weights
from keras_pcgan.storage.download import SECONDS_TO_ANSWER

_REPOSITORY = "timm/vgg16.tv_in1k"
_FILE = "model.safetensors"
# Scores are comparable only under the same weights, so the revision is pinned.
_REVISION = "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
# These are the widths of the 3 × 3 convolutions in each stage. Images halve between stages.
STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
# These are the numbers of the convolutions among PyTorch's layers.
_PLACES = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)
# These are the mean and the deviation of ImageNet's colours, on the scale of −1 to 1.
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 2 - 1
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 2


def input_shape(height: int, width: int, smallest_side: int = 32) -> tuple[int, int]:
    """The images' own size, scaled up if need be. At 32, the last stage has 2 × 2 positions."""
    scale = max(1, smallest_side / min(height, width))
    return round(height * scale), round(width * scale)


def _max_pool(maps: Tensor) -> Tensor:
    return ops.max_pool(maps, 2, strides=2)


class Trunk:
    """The five stages of convolutions. `key` is a hash of their weights."""

    def __init__(self) -> None:
        weights = cached_weights("vgg16", lambda: _convert(published_file()))
        self.key = arrays_key(weights)
        channels = [3, *(widths[-1] for widths in STAGES[:-1])]
        stages = list(map(_stage, channels, STAGES, strict=True))
        self.variables = [variable for stage in stages for variable in stage.weights]
        # The layers of training are twice as fast, and change a feature by a few millionths.
        self._stages = [partial(accelerated(stage), training=True) for stage in stages]
        for variable, value in zip(self.variables, weights, strict=True):
            variable.assign(value)

    def maps(self, images: Tensor, pool: Callable[[Tensor], Tensor] = _max_pool) -> list[Tensor]:
        """The last activation of each stage, for colour images in [−1, 1]."""
        maps = [self._stages[0]((images - _MEAN) / _DEVIATION)]
        for stage in self._stages[1:]:
            maps.append(stage(pool(maps[-1])))
        return maps


def load(source: Source) -> Extractor:
    trunk, size = Trunk(), STAGES[-1][-1]

    def embed(images: Tensor) -> Tensor:
        return ops.mean(trunk.maps(images)[-1], axis=(1, 2))

    return Extractor(
        "vgg16",
        trunk.key,
        size,
        f"{size} features of VGG-16's last convolution, averaged over the image",
        Batched(embed, trunk.variables, input_shape, size),
    )


def _stage(channels: int, widths: tuple[int, ...]) -> keras.Model:
    x = maps = keras.Input((None, None, channels), dtype="float32")
    for filters in widths:
        x = layers.Conv2D(
            filters,
            3,
            padding="same",
            activation="relu",
            kernel_initializer="zeros",
            dtype="float32",
        )(x)
    return keras.Model(maps, x)


def published_file() -> Path:
    """Finds the file of 553 MB where the user put it or in the hub's cache, or downloads it."""
    import huggingface_hub as hub

    by_hand = cache_dir() / "downloads" / "vgg16.safetensors"
    if by_hand.exists():
        return by_hand
    try:
        cached = hub.try_to_load_from_cache(_REPOSITORY, _FILE, revision=_REVISION)
        if isinstance(cached, str):
            return Path(cached)
        # One quick request comes first, because offline the download would retry for minutes.
        url = hub.hf_hub_url(_REPOSITORY, _FILE, revision=_REVISION)
        hub.get_hf_file_metadata(url, timeout=SECONDS_TO_ANSWER)
        return Path(hub.hf_hub_download(_REPOSITORY, _FILE, revision=_REVISION))
    except Exception as error:  # The errors of the hub's HTTP client share no base with OSError.
        raise InputError(
            f"Could not download VGG-16: {error}. Download and save\n"
            f"  https://huggingface.co/{_REPOSITORY}/resolve/{_REVISION}/{_FILE}\n    as {by_hand}"
        ) from error


def _convert(path: Path) -> list[np.ndarray]:
    """The kernels and biases of the convolutions, in the order and layout of Keras."""
    weights = []
    try:
        with safe_open(path, "numpy") as file:
            for place in _PLACES:
                weights.append(file.get_tensor(f"features.{place}.weight").transpose(2, 3, 1, 0))
                weights.append(file.get_tensor(f"features.{place}.bias"))
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"{path} is not the {_FILE} of {_REPOSITORY}: {error}. Replace it, or delete it to "
            "download it again."
        ) from error
    return weights
