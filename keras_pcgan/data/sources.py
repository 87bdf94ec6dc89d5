"""The two forms of training data: one large image, or a collection of small ones."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from keras_pcgan.config import Budget, Config
from keras_pcgan.data.augment import Augmentation
from keras_pcgan.data.fitting import (
    fitted_to_collection,
    fitted_to_image,
    patch_shape,
    useful_downscale,
)
from keras_pcgan.data.images import Encode, Images, Joined, Splits, StoredImages, Subset, divide
from keras_pcgan.data.patches import CompletePatches, Patches, plan_regions
from keras_pcgan.data.store import ImageStore
from keras_pcgan.data.survey import Survey
from keras_pcgan.data.symmetry import symmetries
from keras_pcgan.formats.raster import Field
from keras_pcgan.gaps import filled, present_cells, with_gaps
from keras_pcgan.grid import Grid, listed
from keras_pcgan.presets import Settings

# An epoch has this many patches, as in Appendix A of Ruffino et al.
PATCH_COUNTS = {"train": 20_000, "validation": 2_000, "test": 4_000}
STRETCH = 3.0
_SMALL_CELLS = 700**2
_EXAMPLE_PIXELS = 2**20
# By default, a run takes at most one step for this many cells of its image, since a longer run only
# learns the image by heart. It may always take `_FEWEST_STEPS`.
_CELLS_PER_STEP, _FEWEST_STEPS = 16, 3000
# A volume gets this many times the minutes of an image.
_TIME_FOR_VOLUMES = 2


@dataclass(frozen=True)
class TrainingImage(Field):
    """An image or a volume to cut patches from. Its `values` [..., C] are in the user's units.

    `auxiliary` [..., 1] is a second variable on the same cells.
    """

    auxiliary: np.ndarray | None = None
    labels = None

    @cached_property
    def fingerprint(self) -> str:
        values = np.ascontiguousarray(self.values, np.float32)
        cell_size = self.place and self.place.stated_spacing
        return hashlib.sha256(repr((values.shape, cell_size)).encode() + values.data).hexdigest()

    @cached_property
    def present(self) -> np.ndarray:
        return present_cells(self.values)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.values, self.codes, self.present)

    @property
    def cells(self) -> int:
        return int(np.count_nonzero(self.present))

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
        minutes = config.usual_minutes * (_TIME_FOR_VOLUMES if self.present.ndim == 3 else 1)
        return Budget(minutes=minutes, max_steps=steps)

    def whole(self, encode: Encode, size: tuple[int, ...] | None) -> Images:
        """Patches of up to `size` (x first) from all of an image that was not trained on."""
        size = size or (Config.patch_size,) * self.present.ndim
        shape = tuple(map(min, size[::-1], self.present.shape, strict=True))
        field = with_gaps(encode(filled(self.values)), self.present)
        return CompletePatches(field, shape, PATCH_COUNTS["test"], seed=0)

    def fitted(self, is_smooth: bool) -> Settings:
        """The settings that fit the multiscale networks to this data."""
        return fitted_to_image(self.survey, is_smooth)

    def split(self, encode: Encode, config: Config, has_detail: bool = False) -> Splits:
        size = config.image_size or config.patch_size
        side = config.held_out_side
        if config.even_coverage and not side:
            side = self.survey.side_to_hold_out(size)
        regions = plan_regions(self.present, size, side, patch_shape(config, self.survey))
        complete = encode(filled(self.values))
        field = with_gaps(complete, self.present)
        held_out = [
            CompletePatches(field[region], regions.held_out_patch, PATCH_COUNTS[name], seed=0)
            for name, region in (("validation", regions.validation), ("test", regions.test))
        ]
        notes = [f"Patches are {listed(regions.patch[::-1], ' × ')}."]
        if side:
            notes.append(f"A strip along the image's {side} edge is held out.")
        if regions.validation == regions.test:
            notes.append(
                "The image is too small for three regions, so validation and test figures both "
                "come from one held-out strip."
            )
        if not self.present[regions.validation].all() or not self.present[regions.test].all():
            notes.append("Held-out patches avoid gaps, and fill any others from the nearest cell.")
        augmentation, rank = Augmentation(), self.present.ndim
        if config.augment and self.is_small and rank == 2:
            # Interpolating would erase thin beds and blur a texture. So those are stretched by
            # repeating and skipping lines, and by less, since that roughens them.
            stretch = STRETCH / 2 if has_detail else STRETCH
            augmentation = Augmentation(stretch=stretch, smooth=bool(self.codes) and not has_detail)
        if config.augment and config.mirror:
            augmentation = replace(augmentation, symmetries=symmetries(complete))
            notes.append(augmentation.symmetries.describe(rank))

        def patches(values: np.ndarray) -> Patches:
            shape, count = regions.patch, PATCH_COUNTS["train"]
            cut = Patches(values[regions.train], shape, count, config.seed, augmentation)
            return cut.covering_evenly() if config.even_coverage else cut

        both = None if self.auxiliary is None else patches(np.concat([field, self.auxiliary], -1))
        mirrors = tuple(map(augmentation.symmetries.reverses, reversed(range(rank))))
        return Splits(patches(field), held_out[0], held_out[1], tuple(notes), mirrors, both)

    def auxiliary_settings(self, size: int) -> Settings:
        """Training must see the whole range of an auxiliary variable, so that decides the split."""
        if self.auxiliary is None:
            return {}
        return {
            "auxiliary_digest": hashlib.sha256(self.auxiliary.tobytes()).hexdigest()[:12],
            "held_out_side": Survey(filled(self.auxiliary), None, self.present).side_to_hold_out(
                size
            ),
        }

    def advice(self) -> list[str]:
        """What the user should know of this image before training on it."""
        advice = []
        if self.auxiliary is None and (trend := self.survey.trend()):
            advice.append(
                f"The image is not stationary: {trend}. Realisations will mix its parts anywhere, "
                "except where known cells decide. If that is wrong, give an --auxiliary variable "
                "that tells the parts apart, such as depth."
            )
        if self.kind == "picture" and (factor := useful_downscale(self.survey)) > 1:
            advice.append(
                f"The picture's features are large. With --downscale {factor}, the model learns "
                f"their shapes sooner, and draws them at 1/{factor} of their size."
            )
        return advice


@dataclass(frozen=True)
class Collection:
    """Many small images. A split that `stores` lacks takes `held_out_share` of the train split."""

    stores: dict[str, ImageStore]
    kind: str = "picture"
    codes: tuple[float, ...] | None = None
    notes: tuple[str, ...] = ()
    held_out_share: float = 0.1
    place: Grid | None = None
    auxiliary = None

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

    def advice(self) -> list[str]:
        return []

    def auxiliary_settings(self, size: int) -> Settings:
        return {}

    def fitted(self, is_smooth: bool) -> Settings:
        return fitted_to_collection(self.stores["train"].shape[:2])

    def whole(self, encode: Encode, size: tuple[int, ...] | None) -> Images:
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

    def split(self, encode: Encode, config: Config, has_detail: bool = False) -> Splits:
        splits: dict = {
            name: Subset(StoredImages(store, encode), indices)
            for name, (store, indices) in self.members.items()
        }
        counts = ", ".join(f"{len(images):,} {name}" for name, images in splits.items())
        return Splits(**splits, notes=(f"Images: {counts}.",))


type Source = TrainingImage | Collection
