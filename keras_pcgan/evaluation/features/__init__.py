"""Networks that turn images into the embeddings of FID and CFID. Keras loads when one is opened."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from keras_pcgan.data.sources import Source
from keras_pcgan.errors import look_up
from keras_pcgan.evaluation.features import plans
from keras_pcgan.evaluation.features.extractor import Extractor
from keras_pcgan.evaluation.features.labelled import is_labelled

__all__ = ["EXTRACTORS", "Extractor", "default_extractor", "open_extractor"]


@dataclass(frozen=True)
class Row:
    """`size` features, for about `flops(height, width)` operations on each image."""

    size: int
    flops: Callable[[int, int], float]


# Each has a module of its name, with a function `load(source)`.
EXTRACTORS = {
    "classifier": Row(plans.CLASSIFIER_FEATURES, plans.classifier_flops),
    "vgg16": Row(plans.VGG_STAGES[-1][-1], plans.vgg_flops),
    "inception": Row(plans.INCEPTION_FEATURES, plans.inception_flops),
}


def default_extractor(source: Source) -> str:
    return "classifier" if is_labelled(source) else "vgg16"


def open_extractor(name: str, source: Source) -> Extractor:
    """The first time, this trains or downloads the weights. After that they are in the cache."""
    look_up(EXTRACTORS, name, "feature extractor")
    return import_module(f"{__name__}.{name}").load(source)
