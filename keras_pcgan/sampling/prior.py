"""A model on one site as a function of z alone, which is what inversion works on."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.base.maps import softly_by_facies
from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import list_numbers
from keras_pcgan.formats.facies_names import code_of
from keras_pcgan.limits import MAX_INVERTED_CELLS
from keras_pcgan.sampling.sampler import Sampler
from keras_pcgan.sampling.steering import Steering
from keras_pcgan.sampling.tiles import batch_size
from keras_pcgan.tensors import in_batches, padded_to_multiple


class SitePrior:
    """The `Prior` of inversion. `values` are those of the facies, in the order of their codes."""

    def __init__(
        self,
        sampler: Sampler,
        observed: np.ndarray,
        steering: Steering | None,
        values: np.ndarray | None,
    ) -> None:
        if not sampler.measurement.reveals_cells:
            raise InputError("Inversion needs a model of known cells, such as wells.")
        self._sampler, self._steering, self._values = sampler, steering, values
        self._warp = warp = steering.warp if steering else None
        maps = steering.maps_for(sampler.guides) if steering else []
        given = warp.carried(observed, maps) if warp else [observed, *maps]
        sides = given[0].shape[:-1]
        if (cells := max(math.prod(sides), observed[..., 0].size)) > MAX_INVERTED_CELLS:
            raise InputError(
                f"Inversion takes grids of up to {MAX_INVERTED_CELLS:,} cells, and this needs "
                f"{cells:,}. Invert the part of the site that the data cover."
            )
        stacked = np.concat([np.broadcast_to(x, (*sides, x.shape[-1])) for x in given], axis=-1)
        self.inputs = tuple(map(ops.convert_to_tensor, (observed[None], stacked[None])))
        self.variables = sampler.generator.variables
        self.shape = sampler.latent.shape_for(*sides)
        self.sample_size = observed.size
        self.batch_size = int(batch_size(sides))
        self._realise = backend.compiled(self._hard, reads=self.variables)

    def draw(self, numbers: np.ndarray, seed: int) -> np.ndarray:
        def some(indices: np.ndarray) -> Tensor:
            return noise.normal(noise.keys_of(np.uint32(seed), indices), self.shape)

        return in_batches(some, min(len(numbers), self.batch_size), numbers)

    def physical(self, u: np.ndarray) -> np.ndarray:
        return ops.convert_to_numpy(self._valued(ops.convert_to_tensor(self._samples(u))))

    def local_means(self, u: np.ndarray) -> np.ndarray | None:
        if not (strides := self._sampler.latent.strides):
            return None

        def means(given: Tensor, rows: Tensor) -> Tensor:
            fields = padded_to_multiple(self._generated(given, rows), strides)
            return ops.average_pool(fields, strides, strides)

        graph = backend.compiled(means, reads=self.variables)
        return in_batches(partial(graph, self.inputs[1]), min(len(u), self.batch_size), u)

    def relaxed(self, inputs: Any, u: Tensor, sharpness: Tensor, hardness: Tensor) -> Tensor:
        observed, fields = inputs[0], self._on_site(self._generated(inputs[1], u, True))
        hard = self._valued(self._sampler.finished(observed, fields)[0])
        if self._values is None:
            return hard
        soft = softly_by_facies(fields, self._values, sharpness)
        blended = soft + ops.stop_gradient(hardness * (hard - soft))
        return ops.where(ops.isnan(observed), blended, hard)

    def results(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        samples = self._samples(u)
        if self._steering:
            samples = self._steering.emptied(samples)
        return samples, ops.convert_to_numpy(self._z(ops.convert_to_tensor(u)))

    def _samples(self, u: np.ndarray) -> np.ndarray:
        # Each size of batch is compiled anew, so there are few of them.
        size = min(self.batch_size, 1 << (len(u) - 1).bit_length())
        return in_batches(partial(self._realise, self.inputs), size, u)

    def _valued(self, samples: Tensor) -> Tensor:
        if self._values is None:
            return samples
        pairs = zip(self._sampler.codec.domain.codes or (), self._values, strict=True)
        return sum(ops.cast(samples == code, "float32") * value for code, value in pairs)

    def _hard(self, inputs: Any, u: Tensor) -> Tensor:
        return self._sampler.finished(inputs[0], self._on_site(self._generated(inputs[1], u)))[0]

    def _generated(self, given: Tensor, u: Tensor, for_gradient: bool = False) -> Tensor:
        sampler = self._sampler
        observed, maps = sampler.split(given)
        y = sampler.measurement.encoded(observed, sampler.codec)
        return sampler.generate(y, self._z(u), maps, for_gradient)

    def _on_site(self, fields: Tensor) -> Tensor:
        return self._warp.resampled(fields) if self._warp else fields

    def _z(self, u: Tensor) -> Tensor:
        return noise.FROM_NORMAL[self._sampler.latent.law](u)


def facies_values(
    given: Mapping[str, Any] | None, codes: tuple[float, ...] | None, names: Mapping[str, float]
) -> np.ndarray | None:
    """The value of each of the `codes`, which by default is that code. `names` have codes too."""
    if codes is None and given:
        raise InputError("--values turns facies into values, but this model draws no facies.")
    if codes is None or given is None:
        return None if codes is None else np.array(codes, np.float32)
    found, known = [code_of(key, names) for key in given], np.array(codes, np.float32).tolist()
    if len(found) != len(known) or set(found) != set(known):
        raise InputError(
            f"--values needs one value for each of the facies {list_numbers(codes)}, but names "
            f"{', '.join(given)}."
        )
    by_code = dict(zip(found, given.values(), strict=True))
    values = np.array([by_code[code] for code in known], np.float32)
    if not (np.isfinite(values).all() and np.ptp(values)):
        raise InputError("--values must be finite numbers, and not all the same.")
    return values
