"""Where each cell of a site lies on the turned and stretched grid that the generator draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from keras import ops
from scipy import ndimage, sparse

from keras_pcgan.backend import Tensor
from keras_pcgan.sampling.bending import bent_coordinates

# A cell of the site is interpolated from this many of a layer of the model.
_TAPS = 16


@dataclass(frozen=True)
class Warp:
    """Maps a site of these `sides` to the model's own grid. An image counts as one layer.

    `nodes` [2, n, m] are the model's row and column at evenly spaced places, from the site's first
    cell to its last. `layers` is the model's layer at each of the site's.
    """

    sides: tuple[int, ...]
    nodes: np.ndarray
    layers: np.ndarray

    @classmethod
    def of(
        cls,
        sides: tuple[int, ...],
        spacing: tuple[float, ...],
        model_spacing: tuple[float, ...],
        degrees: np.ndarray,
    ) -> Warp:
        """`degrees` [1 or H, 1 or W] turn clockwise. Both spacings are in map units, x first."""
        extent = (np.array(sides[-2:]) - 1) * spacing[1::-1]
        nodes = bent_coordinates(extent, np.radians(degrees, dtype=float))
        nodes = nodes / np.reshape(model_spacing[1::-1], (2, 1, 1))
        ratio = spacing[2] / model_spacing[2] if len(sides) == 3 else 1
        layers = (np.arange(sides[0] if len(sides) == 3 else 1) + 0.5) * ratio - 0.5
        return cls(sides, (nodes - nodes.min(axis=(1, 2), keepdims=True)).round(6), layers.clip(0))

    @property
    def model_sides(self) -> tuple[int, ...]:
        ends = self.layers[-1], *self.nodes.max(axis=(1, 2))
        return tuple(int(np.ceil(end)) + 1 for end in ends)[-len(self.sides) :]

    def carried(self, observed: np.ndarray, maps: list[np.ndarray]) -> list[np.ndarray]:
        """The known values and then the maps, on the model's grid."""
        return [self.carried_points(observed), *map(self.carried_map, maps)]

    def carried_points(self, values: np.ndarray, into: np.ndarray | None = None) -> np.ndarray:
        """Moves each cell of `values` [..., C] that is not NaN to the model's nearest cell."""
        if into is None:
            into = np.full((*self.model_sides, values.shape[-1]), np.nan, np.float32)
        rows, columns = self._nearest
        for layer, plane in zip(self.layers.round().astype(int), _layered(values), strict=True):
            given = ~np.isnan(plane).all(axis=-1)
            _layered(into)[layer, rows[given], columns[given]] = plane[given]
        return into

    def carried_map(self, values: np.ndarray) -> np.ndarray:
        """Gives each of the model's cells the nearest of a map, whose sides may be 1."""
        if len(self.sides) == 3 and len(values) > 1:
            wanted = np.arange(self.model_sides[0])[:, None]
            carried = values[np.abs(wanted - self.layers).argmin(axis=1)]
        else:
            carried = values
        if values.shape[-3:-1] == (1, 1):
            return carried
        plans = np.broadcast_to(carried, (*carried.shape[:-3], *self.sides[-2:], values.shape[-1]))
        rows, columns = self._sources
        carried = plans[..., rows, columns, :]
        is_whole = values.shape[:-1] == self.sides
        # Several cells may share one of the model's, and a lone point must not be the one to go.
        return self.carried_points(values, np.ascontiguousarray(carried)) if is_whole else carried

    def interpolation(self, rows: slice) -> sparse.csr_array:
        """The matrix from the cells of one of the model's layers to some `rows` of the site's."""
        height, width = self.model_sides[-2:]
        down, across = self._coordinates(rows).reshape(2, -1)
        (row, row_weights), (column, weights) = _cubic(down, height), _cubic(across, width)
        cells = (row[:, :, None] * width + column[:, None]).ravel()
        weights = (row_weights[:, :, None] * weights[:, None]).ravel()
        starts = np.arange(0, len(cells) + 1, _TAPS, dtype=np.int32)
        return sparse.csr_array((weights, cells, starts), (len(down), height * width))

    def on_site_layers(self, fields: np.ndarray) -> np.ndarray:
        """Interpolates fields [B, ..., C] of the model to the site's layers, as [B, D, H, W, C]."""
        if len(self.sides) == 2:
            return fields[:, None]
        if np.array_equal(self.layers, np.arange(fields.shape[1])):
            return fields
        taps = zip(*(each.T for each in _cubic(self.layers, fields.shape[1])), strict=True)
        return np.asarray(sum(fields[:, at] * weight[:, None, None, None] for at, weight in taps))

    def resampled(self, fields: Tensor) -> Tensor:
        """Both interpolations at once, on a tensor, so that they have a gradient."""
        count, *_, height, width, channels = fields.shape
        matrix = self.interpolation(slice(None))
        depth = fields.shape[1] if len(self.sides) == 3 else 1
        planes = ops.reshape(fields, (count, depth, height * width, channels))
        if len(self.sides) == 3:
            mixing = self.on_site_layers(np.eye(depth, dtype=np.float32)[..., None, None, None])
            planes = ops.einsum("bdnc,dl->blnc", planes, mixing[..., 0, 0, 0])
        cells, weights = (each.reshape(-1, _TAPS).T for each in (matrix.indices, matrix.data))
        taps = zip(cells, weights[..., None], strict=True)
        total = sum(ops.take(planes, at, axis=2) * weight for at, weight in taps)
        return ops.clip(ops.reshape(total, (count, *self.sides, channels)), -1.0, 1.0)

    def _coordinates(self, rows: slice) -> np.ndarray:
        down, across = map(_linear, self.sides[-2:], self.nodes.shape[1:], strict=True)
        return down[rows] @ self.nodes @ across.T

    @cached_property
    def _nearest(self) -> np.ndarray:
        return self._coordinates(slice(None)).round().astype(np.int32)

    @cached_property
    def _sources(self) -> tuple[np.ndarray, ...]:
        """The site's row and column that lie nearest to each cell of one of the model's layers."""
        owners = np.full(self.model_sides[-2:], -1, np.int32)
        owners[*self._nearest] = np.arange(self._nearest[0].size).reshape(self.sides[-2:])
        nearest = ndimage.distance_transform_edt(owners < 0, None, False, return_indices=True)
        return np.divmod(owners[*nearest], self.sides[-1])


def _layered(values: np.ndarray) -> np.ndarray:
    return values if values.ndim == 4 else values[None]


def _linear(cells: int, nodes: int) -> np.ndarray:
    """The weights [cells, nodes] of linear interpolation between evenly spaced nodes."""
    return (1 - np.abs(np.linspace(0, nodes - 1, cells)[:, None] - np.arange(nodes))).clip(0)


def _cubic(places: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The four cells around each place, and their Catmull-Rom weights, both [N, 4].

    Linear interpolation would erode thin beds, and take away half of a field's nugget.
    """
    cells = np.floor(places).astype(np.int32)[:, None] + np.arange(-1, 3, dtype=np.int32)
    gap = np.abs(places[:, None] - cells).astype(np.float32)
    weights = np.where(gap < 1, (1.5 * gap - 2.5) * gap**2 + 1, (1 - gap) * (2 - gap) ** 2 / 2)
    return cells.clip(0, length - 1), weights
