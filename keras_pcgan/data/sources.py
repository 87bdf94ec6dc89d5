"""The two forms of training data: one large image, or a collection of small ones."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from keras_pcgan.config import Budget, Config
from keras_pcgan.data.augment import Augmentation
from keras_pcgan.data.images import Encode, Images, Joined, Splits, StoredImages, Subset, divide
from keras_pcgan.data.patches import Patches, plan_regions
from keras_pcgan.data.store import ImageStore
from keras_pcgan.data.symmetry import symmetries
from keras_pcgan.formats.raster import Field
from keras_pcgan.grid import Grid

# An epoch has this many patches, as in Appendix A of Ruffino et al.
PATCH_COUNTS = {"train": 20_000, "validation": 2_000, "test": 4_000}
STRETCH = 3.0
_SMALL_CELLS = 700**2
_EXAMPLE_PIXELS = 2**20
# By default, a run takes at most one step for this many cells of its image, since a longer run only
# learns the image by heart. It may always take `_FEWEST_STEPS`.
_CELLS_PER_STEP, _FEWEST_STEPS = 40, 1500


@dataclass(frozen=True)
class TrainingImage(Field):
    """One large image to cut patches from. Its `values` [H, W, C] are in the user's units."""

    labels = None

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
        """Whether a network could learn the image by heart. Only then are patches stretched."""
        return self.cells < _SMALL_CELLS

    def examples(self) -> np.ndarray:
        """The data as a stack [1, H, W, C]."""
        return self.values[None]

    def budget(self, config: Config) -> Budget:
        """The default budget of a run on this image."""
        if config.usual_epochs:
            return Budget(epochs=config.usual_epochs[1])
        steps = max(_FEWEST_STEPS, self.cells // _CELLS_PER_STEP)
        return Budget(minutes=config.usual_minutes, max_steps=steps)

    def whole(self, encode: Encode, size: tuple[int, int] | None) -> Images:
        """Patches of up to `size` (width, height) from all of an image that was not trained on."""
        width, height = size or (Config.patch_size,) * 2
        shape = min(height, self.values.shape[0]), min(width, self.values.shape[1])
        return Patches(encode(self.values), shape, PATCH_COUNTS["test"], seed=0)

    def split(self, encode: Encode, config: Config) -> Splits:
        height, width, _ = self.values.shape
        regions = plan_regions(height, width, config.image_size or config.patch_size)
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
            augmentation = Augmentation(stretch=STRETCH, smooth=bool(self.codes))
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
    """Many small images. A split that `stores` lacks takes `held_out_share` of the train split."""

    stores: dict[str, ImageStore]
    kind: str = "picture"
    codes: tuple[float, ...] | None = None
    notes: tuple[str, ...] = ()
    held_out_share: float = 0.1
    place: Grid | None = None

    @property
    def picture_range(self) -> tuple[float, float] | None:
        return self.stores["train"].picture_range

    @property
    def labels(self) -> np.ndarray | None:
        return self.stores["train"].labels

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

    def budget(self, config: Config) -> Budget:
        epochs = config.usual_epochs
        return Budget(epochs=epochs[0]) if epochs else Budget(minutes=config.usual_minutes)

    def whole(self, encode: Encode, size: tuple[int, int] | None) -> Images:
        return Joined([StoredImages(store, encode) for store in self.stores.values()])

    @cached_property
    def members(self) -> dict[str, tuple[ImageStore, np.ndarray]]:
        """The store of each split, and the indices of the split's images in it."""
        members = {name: (store, np.arange(len(store))) for name, store in self.stores.items()}
        for name in ("validation", "test"):
            if name not in members:
                store, indices = members["train"]
                kept, aside = divide(len(indices), self.held_out_share)
                members["train"], members[name] = (store, indices[kept]), (store, indices[aside])
        return members

    def split(self, encode: Encode, config: Config) -> Splits:
        splits: dict = {
            name: Subset(StoredImages(store, encode), indices)
            for name, (store, indices) in self.members.items()
        }
        counts = ", ".join(f"{len(images):,} {name}" for name, images in splits.items())
        return Splits(**splits, notes=(f"Images: {counts}.",))


Source: TypeAlias = TrainingImage | Collection
