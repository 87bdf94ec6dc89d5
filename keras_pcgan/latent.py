"""A generator's noise input z: its shape, its law (distribution), and running a generator on it."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from operator import floordiv

import keras
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.checks import check_shape
from keras_pcgan.errors import InputError, look_up
from keras_pcgan.networks.fast import accelerated, sharing_y
from keras_pcgan.tensors import padded_to_multiple

type Stride = int | tuple[int, ...]

_STRIDES = (8, 16, 4, 32, 2, 64, 1)
_STRIDES_DOWN = (4, 2, 8, 1, 16)
# A probe has few layers, since Keras traces the work on each layer by itself.
_PROBE_SIDES = (16, 256, 256)
_USUAL_LAW = "uniform"


@dataclass(frozen=True)
class Latent:
    """Describes z, which has `shape` after its batch axis and is drawn from `law`.

    A fully convolutional generator has the shape (None, None, channels), and one z position for
    every `stride` × `stride` pixels. One of volumes has a stride for each of its three axes. Other
    generators have no stride.
    """

    shape: tuple[int | None, ...]
    law: str
    stride: Stride | None = None

    @classmethod
    def of(cls, generator: keras.Model, law: str | None, stride: Stride | None = None) -> Latent:
        """Reads the shape of z off a functional model with the inputs [y, z].

        If `law` is None, it is read from the generator's name, or else is uniform. If `stride` is
        None, it is found by trying the usual ones.
        """
        inputs = getattr(generator, "inputs", None) or []
        if len(inputs) != 2 or len(inputs[0].shape) not in (4, 5):
            raise InputError(
                "The generator must be a functional model with the inputs [y, z], y of shape "
                "[B, H, W, C] or [B, D, H, W, C]. Its inputs have the shapes "
                f"{[x.shape for x in inputs]}."
            )
        shape = tuple(inputs[1].shape[1:])
        stride = (stride or _find_stride(generator)) if None in shape else None
        return cls(shape, _noted_law(generator, law), stride)

    @property
    def strides(self) -> tuple[int, ...]:
        """The stride along each axis of an image, or nothing if its size is fixed."""
        return (self.stride,) * 2 if isinstance(self.stride, int) else self.stride or ()

    def shape_for(self, *sides: Tensor) -> tuple[Tensor, ...]:
        """The shape of z, without its batch axis, for an image or a volume of these sides."""
        if self.stride is None:
            return self.shape
        cells = (-(-side // stride) for side, stride in zip(sides, self.strides, strict=True))
        return (*cells, self.shape[-1])

    def draw(self, keys: Tensor, y: Tensor, corners: Tensor | None = None) -> Tensor:
        """One z for each of the keys [B, 2], to go with maps of the size of `y`.

        `corners` [B or 1, rank] place the maps in a larger grid, at multiples of the stride.
        """
        starts = []
        if corners is not None and self.stride:
            starts = ops.unstack(corners // ops.array(self.strides, "int32"), axis=1)
        return noise.LAWS[self.law](keys, self.shape_for(*ops.shape(y)[1:-1]), starts)

    def checked(self, z: Tensor, y: Tensor) -> Tensor:
        """Returns z, after checking that it has the shape that goes with y."""
        batch, *sides, _ = ops.shape(y)
        expected = (batch, *self.shape_for(*sides))
        check_shape(z.shape, [size if isinstance(size, int) else None for size in expected], "z")
        names = "DHW"[-len(sides) :]
        free = "".join(f"ceil({names[axis]} / {each}), " for axis, each in enumerate(self.strides))
        return backend.checked(
            z,
            ops.all(ops.equal(ops.stack(list(ops.shape(z))), ops.stack(list(expected)))),
            f"For y of shape [B, {', '.join(names)}, C], z must have the shape [B, {free}"
            f"{', '.join(str(size) for size in self.shape if size)}].",
        )

    def generate(
        self,
        generator: keras.Model,
        y: Tensor,
        z: Tensor,
        training: bool = False,
        guides: Tensor | None = None,
        for_gradient: bool = False,
    ) -> Tensor:
        """Returns G(y, z) as float32. y is padded to a multiple of the stride with unknown pixels.

        Outside training, one y [1, H, W, C] may serve a whole batch of z. Encoded `guides` have a
        row for each y. `for_gradient` picks the forms of layers whose gradients are fast.
        """
        batch, sides = ops.shape(z)[0], ops.shape(y)[1:-1]
        if self.stride:
            y = padded_to_multiple(y, self.strides)
        y, z, guides = (x if x is None else _never_alone(x) for x in (y, z, guides))
        if training or (y.shape[0] is not None and y.shape[0] == z.shape[0] and not for_gradient):
            image = accelerated(generator, guides)([y, z], training=training)
        else:
            rows = _last_repeated(y, ops.shape(z)[0])
            image = sharing_y(generator, y, z, rows, guides, for_gradient)
        return ops.cast(image, "float32")[:batch, *map(slice, sides)]

    def generate_each(
        self,
        generator: keras.Model,
        y: Tensor,
        keys: Tensor,
        count: int,
        training: bool,
        guides: Tensor | None = None,
    ) -> Tensor:
        """Draws `count` samples for each map, as [count, B, H, W, C]."""
        z = ops.concatenate([self.draw(noise.fold(keys, index), y) for index in range(count)])
        every_y, guides = (x if x is None else ops.concatenate([x] * count) for x in (y, guides))
        images = self.generate(generator, every_y, z, training, guides)
        return ops.reshape(images, (count, *ops.shape(y)))


def _noted_law(generator: keras.Model, law: str | None) -> str:
    """Records `law` in the generator's name, or reads it from there if None. Returns the law.

    The law ends the name, as in `compact_normal_z`, because Keras keeps a name when it saves, loads
    or clones a model. The default law, uniform, is not recorded.
    """
    noted = next((x for x in noise.LAWS if generator.name.endswith(f"_{x}_z")), _USUAL_LAW)
    if law is None:
        return noted
    look_up(noise.LAWS, law, "law of z")
    bare_name = generator.name.removesuffix(f"_{noted}_z")
    generator.name = bare_name if law == _USUAL_LAW else f"{bare_name}_{law}_z"
    return law


def _never_alone(batch: Tensor) -> Tensor:
    """Doubles a lone image, on which TensorFlow 2.22's oneDNN may be hundreds of times slower."""
    if batch.shape[0] not in (None, 1) or batch.ndim == 5 or keras.config.backend() != "tensorflow":
        return batch
    return ops.take(batch, _last_repeated(batch, ops.maximum(ops.shape(batch)[0], 2)), axis=0)


def _last_repeated(batch: Tensor, count: Tensor) -> Tensor:
    """Returns `count` row numbers of `batch` in order, repeating the last one as needed."""
    return ops.minimum(ops.arange(count), ops.shape(batch)[0] - 1)


def _find_stride(generator: keras.Model) -> Stride:
    (_, *sides, y_channels), z_channels = generator.inputs[0].shape, generator.inputs[1].shape[-1]
    probe = _PROBE_SIDES[-len(sides) :]
    y = keras.KerasTensor((1, *probe, y_channels))
    for *down, across in product(*[_STRIDES_DOWN] * (len(sides) - 2), _STRIDES):
        strides = (*down, across, across)
        z = keras.KerasTensor((1, *map(floordiv, probe, strides, strict=True), z_channels))
        # A model's own compute_output_spec does not check that concatenated maps are equally large.
        with suppress(ValueError, RuntimeError, TypeError):
            if keras.Operation.compute_output_spec(generator, [y, z]).shape[1:-1] == y.shape[1:-1]:
                return strides if down else across
    raise InputError(
        "z has free dimensions, so it must be a map [B, H/s, W/s, channels] with s one of "
        f"{sorted(_STRIDES)}, but the generator accepts none of these."
    )
