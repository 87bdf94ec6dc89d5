"""The two shapes that training data has: one large image, or a collection of small ones."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from keras_pcgan.config import Config
from keras_pcgan.data.augment import Augmentation
from keras_pcgan.data.images import Encode, Splits, StoredImages, divide, set_aside
from keras_pcgan.data.patches import Patches, plan_regions
from keras_pcgan.data.store import ImageStore
from keras_pcgan.data.symmetry import symmetries
from keras_pcgan.formats.raster import Field
from keras_pcgan.grid import Grid

# Appendix A.
PATCH_COUNTS = {"train": 20_000, "validation": 2_000, "test": 4_000}
PATCH_SIZES = {"paper": 160, "compact": 96, "rcgan": 64}
STRETCH = 3.0
_SMALL_CELLS = 700**2
_EXAMPLE_PIXELS = 2**20


@dataclass(frozen=True)
class TrainingImage(Field):
    """One large image to cut patches from. Its `values` [H, W, C] are in the user's units."""

    @cached_property
    def fingerprint(self) -> str:
        values = np.ascontiguousarray(self.values, np.float32)
        cell_size = self.place and self.place.stated_spacing
        return hashlib.sha256(repr((values.shape, cell_size)).encode() + values.data).hexdigest()

    @property
    def cells(self) -> int:
        return self.values[..., 0].size

    @property
    def is_small(self) -> bool:
        """Whether a network could learn it by heart. Only then is a stretch worthwhile."""
        return self.cells < _SMALL_CELLS

    def examples(self) -> np.ndarray:
        """The data as a stack [1, H, W, C]."""
        return self.values[None]

    def split(self, encode: Encode, config: Config) -> Splits:
        height, width, _ = self.values.shape
        regions = plan_regions(height, width, config.image_size or PATCH_SIZES[config.preset])
        field = encode(self.values)
        held_out = [
            Patches(field[region], regions.held_out_patch, PATCH_COUNTS[name], seed=0)
            for name, region in (("validation", regions.validation), ("test", regions.test))
        ]
        notes = [f"Patches are {regions.patch[1]} × {regions.patch[0]}."]
        if regions.validation == regions.test:
            notes.append(
                "The image is too small for three regions, so validation and test figures both "
                "come from one held-out strip."
            )
        augmentation = Augmentation()
        if config.augment and self.is_small:
            augmentation = Augmentation(stretch=STRETCH, smooth=self.kind == "facies")
        if config.augment and config.mirror:
            augmentation = replace(augmentation, symmetries=symmetries(field))
            notes.append(augmentation.symmetries.describe())
        train = Patches(
            field[regions.train], regions.patch, PATCH_COUNTS["train"], config.seed, augmentation
        )
        flips = augmentation.symmetries
        mirrors = flips.left_right or flips.half_turn, flips.up_down or flips.half_turn
        return Splits(train, held_out[0], held_out[1], tuple(notes), mirrors)


@dataclass(frozen=True)
class Collection:
    """A split that `stores` lacks takes `held_out_share` of the training images."""

    stores: dict[str, ImageStore]
    kind: str = "picture"
    codes: tuple[float, ...] | None = None
    notes: tuple[str, ...] = ()
    held_out_share: float = 0.1
    place: Grid | None = None

    @property
    def picture_range(self) -> tuple[float, float] | None:
        return self.stores["train"].picture_range

    @cached_property
    def fingerprint(self) -> str:
        parts = "".join(store.fingerprint for store in self.stores.values())
        return hashlib.sha256(parts.encode()).hexdigest()

    def examples(self) -> np.ndarray:
        """Some of the images, [M, H, W, C]."""
        return self._examples

    @cached_property
    def _examples(self) -> np.ndarray:
        store = self.stores["train"]
        count = max(2, _EXAMPLE_PIXELS // (store.shape[0] * store.shape[1]))
        return self._shown(divide(len(store), self.held_out_share)[0][:count])

    def _shown(self, indices: np.ndarray) -> np.ndarray:
        return self.stores["train"].take(indices)

    def split(self, encode: Encode, config: Config) -> Splits:
        splits: dict = {name: StoredImages(store, encode) for name, store in self.stores.items()}
        for name in ("validation", "test"):
            if name not in splits:
                splits["train"], splits[name] = set_aside(splits["train"], self.held_out_share)
        counts = ", ".join(f"{len(images):,} {name}" for name, images in splits.items())
        return Splits(**splits, notes=(f"Images: {counts}.",))


Source: TypeAlias = TrainingImage | Collection
