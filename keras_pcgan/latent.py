"""A generator's noise input z: its shape, its law (distribution), and running a generator on it."""

from contextlib import suppress
from dataclasses import dataclass

import keras
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.checks import check_shape
from keras_pcgan.errors import InputError, look_up
from keras_pcgan.networks.fast import accelerated, sharing_y

_STRIDES = (8, 16, 4, 32, 2, 64, 1)
_PROBE_SIDE = 256
_USUAL_LAW = "uniform"


@dataclass(frozen=True)
class Latent:
    """Describes z, which has `shape` after its batch axis and is drawn from `law`.

    A fully convolutional generator has the shape (None, None, channels), and one z position for
    every `stride` × `stride` pixels. Other generators have no stride.
    """

    shape: tuple[int | None, ...]
    law: str
    stride: int | None = None

    @classmethod
    def of(cls, generator: keras.Model, law: str | None, stride: int | None = None) -> "Latent":
        """Reads the shape of z off a functional model with the inputs [y, z].

        If `law` is None, it is read from the generator's name, or else is uniform. If `stride` is
        None, it is found by trying the usual ones.
        """
        inputs = getattr(generator, "inputs", None) or []
        if len(inputs) != 2 or len(inputs[0].shape) != 4:
            raise InputError(
                "The generator must be a functional model with the inputs [y, z], y of shape "
                f"[B, H, W, C]. Its inputs have the shapes {[x.shape for x in inputs]}."
            )
        shape = tuple(inputs[1].shape[1:])
        stride = (stride or _find_stride(generator)) if None in shape else None
        return cls(shape, _noted_law(generator, law), stride)

    def shape_for(self, height: Tensor, width: Tensor) -> tuple[Tensor, ...]:
        """The shape of z, without its batch axis, for an image of this size."""
        if self.stride is None:
            return self.shape
        return (-(-height // self.stride), -(-width // self.stride), self.shape[-1])

    def draw(self, keys: Tensor, y: Tensor, corners: Tensor | None = None) -> Tensor:
        """One z for each of the keys [B, 2], to go with maps of the size of `y`.

        `corners` [B, 2] or [1, 2] place the maps in a larger grid, at multiples of the stride.
        """
        starts = []
        if corners is not None and self.stride:
            starts = ops.unstack(corners // self.stride, axis=1)
        return noise.LAWS[self.law](keys, self.shape_for(*ops.shape(y)[1:3]), starts)

    def checked(self, z: Tensor, y: Tensor) -> Tensor:
        """Returns z, after checking that it has the shape that goes with y."""
        batch, height, width = ops.shape(y)[:3]
        expected = (batch, *self.shape_for(height, width))
        check_shape(z.shape, [size if isinstance(size, int) else None for size in expected], "z")
        free = f"ceil(H / {self.stride}), ceil(W / {self.stride}), " if self.stride else ""
        return backend.checked(
            z,
            ops.all(ops.equal(ops.stack(list(ops.shape(z))), ops.stack(list(expected)))),
            f"For y of shape [B, H, W, C], z must have the shape [B, {free}"
            f"{', '.join(str(size) for size in self.shape if size)}].",
        )

    def generate(
        self, generator: keras.Model, y: Tensor, z: Tensor, training: bool = False
    ) -> Tensor:
        """Returns G(y, z) as float32. y is padded to a multiple of the stride with unknown pixels.

        Outside training, one y [1, H, W, C] may serve a whole batch of z.
        """
        batch, (_, height, width, _) = ops.shape(z)[0], ops.shape(y)
        if self.stride:
            y = ops.pad(y, [[0, 0], [0, -height % self.stride], [0, -width % self.stride], [0, 0]])
        y, z = _never_alone(y), _never_alone(z)
        if training or (y.shape[0] is not None and y.shape[0] == z.shape[0]):
            image = accelerated(generator)([y, z], training=training)
        else:
            image = sharing_y(generator, y, z, _last_repeated(y, ops.shape(z)[0]))
        return ops.cast(image, "float32")[:batch, :height, :width]

    def generate_each(
        self, generator: keras.Model, y: Tensor, keys: Tensor, count: int, training: bool
    ) -> Tensor:
        """Draws `count` samples for each map, as [count, B, H, W, C]."""
        z = ops.concatenate([self.draw(noise.fold(keys, index), y) for index in range(count)])
        images = self.generate(generator, ops.concatenate([y] * count), z, training)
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
    """Doubles a batch of one, on which TensorFlow 2.22's oneDNN is hundreds of times slower."""
    if batch.shape[0] not in (None, 1) or keras.config.backend() != "tensorflow":
        return batch
    return ops.take(batch, _last_repeated(batch, ops.maximum(ops.shape(batch)[0], 2)), axis=0)


def _last_repeated(batch: Tensor, count: Tensor) -> Tensor:
    """Returns `count` row numbers of `batch` in order, repeating the last one as needed."""
    return ops.minimum(ops.arange(count), ops.shape(batch)[0] - 1)


def _find_stride(generator: keras.Model) -> int:
    y_channels, z_channels = (x.shape[-1] for x in generator.inputs)
    y = keras.KerasTensor((1, _PROBE_SIDE, _PROBE_SIDE, y_channels))
    for stride in _STRIDES:
        z = keras.KerasTensor((1, _PROBE_SIDE // stride, _PROBE_SIDE // stride, z_channels))
        # A model's own compute_output_spec does not check that concatenated maps are equally large.
        with suppress(ValueError, RuntimeError, TypeError):
            if keras.Operation.compute_output_spec(generator, [y, z]).shape[1:3] == y.shape[1:3]:
                return stride
    raise InputError(
        "z has free dimensions, so it must be a map [B, H/s, W/s, channels] with s one of "
        f"{sorted(_STRIDES)}, but the generator accepts none of these."
    )
