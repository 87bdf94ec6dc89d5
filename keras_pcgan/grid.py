"""The position and size of a grid's cells. All arithmetic on coordinates is done here."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from keras_pcgan.errors import InputError

# This tolerance, in cells, keeps 0.3 on the edge between cells of 0.1, although 0.3 / 0.1 < 3 in
# floating point.
_EDGE_TOLERANCE = 1e-6
_DIRECTIONS = {"x": "west–east", "y": "south–north", "z": "upward"}


@dataclass(frozen=True)
class Grid:
    """A regular grid. Its tuples have one entry for each axis, x first, as the flags do.

    Arrays list the axes in the opposite order, and start in the north and at the top.

    Attributes:
        shape: the number of cells.
        origin: the grid's south-west or bottom corner, not the centre of a cell. The default is 0.
        spacing: the size of a cell. The default is 1.
        crs: the coordinate reference system, such as "EPSG:25832".
        axes: "xy" for a map, "xz" or "yz" for a vertical section, and "xyz" for a volume.
        slab: the origin and the spacing along the missing third axis, such as z for a map.
    """

    shape: tuple[int, ...]
    origin: tuple[float, ...] = ()
    spacing: tuple[float, ...] = ()
    crs: str | None = None
    axes: str = ""
    slab: tuple[float, float] = (0.0, 1.0)

    def __post_init__(self) -> None:
        rank = len(self.shape)
        # Lists and NumPy numbers become plain tuples, so that equal grids compare and print equal.
        vars(self).update(
            shape=tuple(map(int, self.shape)),
            origin=tuple(map(float, self.origin)) or (0.0,) * rank,
            spacing=tuple(map(float, self.spacing)) or (1.0,) * rank,
            axes=self.axes or "xyz"[:rank],
        )
        if self.axes not in ("xy", "xz", "yz", "xyz") or len(self.axes) != rank:
            raise InputError(f"A grid of the shape {self.shape} cannot have the axes {self.axes}.")
        if min(self.shape) < 1:
            raise InputError(f"--grid: expected at least one cell a side, got {self.shape}.")
        if len(self.origin) != rank or not all(map(math.isfinite, self.origin)):
            raise InputError(f"--origin: expected {rank} finite numbers, got {self.origin}.")
        if len(self.spacing) != rank or not all(0 < size < math.inf for size in self.spacing):
            raise InputError(f"--cell_size: expected {rank} positive numbers, got {self.spacing}.")

    @classmethod
    def of(cls, values: np.ndarray) -> Grid:
        """Returns a grid with the default origin and spacing for an array [..., channels]."""
        return cls(values.shape[-2::-1])

    def flattened(self) -> Grid:
        """Returns a volume that is one cell thick as a map or a section, and others unchanged."""
        if len(self.shape) == 2 or 1 not in self.shape:
            return self
        return self.sliced(self.array_shape.index(1), 0)

    def sliced(self, axis: int, index: int) -> Grid:
        """Returns the map or the section at one `index` along an `axis` of a volume's array."""
        flat = 2 - axis
        shape, origin, spacing = (
            (*numbers[:flat], *numbers[flat + 1 :])
            for numbers in (self.shape, self.origin, self.spacing)
        )
        cells_before = self.shape[flat] - 1 - index if flat else index
        slab = self.origin[flat] + cells_before * self.spacing[flat], self.spacing[flat]
        return Grid(shape, origin, spacing, self.crs, "xyz".replace("xyz"[flat], ""), slab)

    def as_volume(self) -> Grid:
        """Returns a map or a section as a volume that is one cell thick."""
        along = zip(self.shape, self.origin, self.spacing, strict=True)
        axes = dict(zip(self.axes, along, strict=True))
        shape, origin, spacing = zip(*(axes.get(a, (1, *self.slab)) for a in "xyz"), strict=True)
        return Grid(shape, origin, spacing, self.crs)

    @property
    def array_shape(self) -> tuple[int, ...]:
        return self.shape[::-1]

    @property
    def is_section(self) -> bool:
        return self.axes in ("xz", "yz")

    @property
    def is_volume(self) -> bool:
        return len(self.shape) == 3

    @property
    def stated_axes(self) -> str | None:
        """The axes, or None if they are a map's, which any 2D grid has by default."""
        return None if self.axes == "xy" else self.axes

    @property
    def stated_origin(self) -> tuple[float, ...] | None:
        """The origin, or None if it is 0, which many programs write when it is unknown."""
        return self.origin if any(self.origin) else None

    @property
    def stated_spacing(self) -> tuple[float, ...] | None:
        """The spacing, or None if it is 1, which many programs write when it is unknown."""
        return None if set(self.spacing) == {1} else self.spacing

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """The lowest and the highest coordinate along each axis."""
        along = zip(self.shape, self.origin, self.spacing, strict=True)
        return [(start, start + count * size) for count, start, size in along]

    @property
    def axes_in_words(self) -> str:
        return f"{', '.join(self.axes[:-1])} and {self.axes[-1]}"

    @property
    def axis_labels(self) -> list[str]:
        return [f"{axis} ({_DIRECTIONS[axis]})" for axis in self.axes]

    def locate(self, points: np.ndarray) -> np.ndarray:
        """Returns the array indices [N, rank] of `points` [N, rank], out of range if outside.

        A point on a cell's edge belongs to the cell north of, east of or above it, if there is one.
        """
        counts, position = np.array(self.shape), (points - self.origin) / self.spacing
        cells = np.floor(np.clip(position + _EDGE_TOLERANCE, -1, counts)).astype(np.int64)
        cells = np.where(np.abs(position - counts) <= _EDGE_TOLERANCE, counts - 1, cells)
        return self._flipped(cells)[..., ::-1]

    def locate_axes(self, coordinates: list[np.ndarray]) -> list[np.ndarray]:
        """As `locate`, for the `coordinates` along each axis alone, which come x first."""
        places = []
        for axis, along in enumerate(coordinates):
            points = np.tile(self.origin, (len(along), 1))
            points[:, axis] = along
            places.append(self.locate(points)[:, -1 - axis])
        return places[::-1]

    def contains(self, indices: np.ndarray) -> np.ndarray:
        """Returns which of the array `indices` [N, rank] are those of a cell."""
        return np.logical_and.reduce((indices >= 0) & (indices < self.array_shape), axis=1)

    def traverse(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
        """Cuts the straight lines from `starts` to `ends` [N, rank] at the faces of the cells.

        Returns, for each part, its line, its array indices as `locate` gives them, and its share
        of the line. A line of no length is one part.
        """
        lines = np.arange(len(starts))
        owners, cuts = [lines, lines], [np.zeros(len(lines)), np.ones(len(lines))]
        for first, last, edges, size in zip(
            starts.T, ends.T, self.axis_edges(), self.spacing, strict=True
        ):
            # A line that only touches a face must not reach the cell beyond it.
            low = np.searchsorted(edges, np.minimum(first, last) + _EDGE_TOLERANCE * size)
            high = np.searchsorted(edges, np.maximum(first, last) - _EDGE_TOLERANCE * size)
            counts = (high - low).clip(0)
            owners.append(line := np.repeat(lines, counts))
            face = np.arange(len(line)) + (low + counts - np.cumsum(counts))[line]
            cuts.append((edges[face] - first[line]) / (last - first)[line])
        owner, cut = np.concatenate(owners), np.concatenate(cuts)
        order = np.lexsort([cut, owner])
        # From the end of one line to the start of the next, the share is negative.
        shares = np.diff(cut[order])
        part, shares = order[:-1][shares > 1e-9], shares[shares > 1e-9]
        line, middle = owner[part], cut[part] + shares / 2
        return line, self.locate(starts[line] + middle[:, None] * (ends - starts)[line]), shares

    def axis_edges(self) -> list[np.ndarray]:
        """The rising coordinates of the cells' faces along each axis."""
        along = zip(self.shape, self.origin, self.spacing, strict=True)
        return [start + size * np.arange(count + 1) for count, start, size in along]

    def axis_centres(self) -> list[np.ndarray]:
        """The coordinates of the cells' centres along each axis, in the order of an array."""
        first, *others = ((edges[1:] + edges[:-1]) / 2 for edges in self.axis_edges())
        return [first, *(centres[::-1] for centres in others)]

    def centres(self, indices: np.ndarray) -> np.ndarray:
        """Returns the coordinates [N, rank] of the centres of the cells at array `indices`."""
        return self.origin + (self._flipped(indices[..., ::-1]) + 0.5) * self.spacing

    def cropped(self, box: tuple[slice, ...]) -> Grid:
        """Returns the grid of the cells that `array[box]` keeps."""
        corners = self.centres(np.array([(part.start, part.stop - 1) for part in box]).T)
        origin = corners.min(axis=0) - np.divide(self.spacing, 2)
        shape = tuple(part.stop - part.start for part in reversed(box))
        return replace(self, shape=shape, origin=tuple(origin) if self.stated_origin else ())

    def describe(self) -> str:
        """Returns text such as "4 × 3 cells of 25 × 25 along x and y, from the corner 0,0"."""
        counts, sizes = (listed(numbers, " × ") for numbers in (self.shape, self.spacing))
        # A CRS without an authority's code is a long text, which starts with its name in quotes.
        crs = " in " + self.crs.split('"')[:2][-1] if self.crs else ""
        return (
            f"{counts} cells of {sizes} along {self.axes_in_words}, from the corner "
            f"{listed(self.origin)}{crs}"
        )

    def _flipped(self, cells: np.ndarray) -> np.ndarray:
        """Reverses cell numbers along y and z, since arrays start in the north and at the top."""
        is_first = np.arange(len(self.shape)) == 0
        return np.where(is_first, cells, np.array(self.shape) - 1 - cells)


class SizedCells(np.ndarray):
    """An array that remembers its `cell_size`, so that a model of other cells resamples to it."""

    cell_size: tuple[float, ...]

    @classmethod
    def of(cls, values: np.ndarray, cell_size: tuple[float, ...]) -> SizedCells:
        sized = values.view(cls)
        sized.cell_size = cell_size
        return sized

    def __array_finalize__(self, source: object) -> None:
        self.cell_size = getattr(source, "cell_size", ())


def cell_name(index: Iterable[int | np.integer]) -> str:
    """Returns an array's index in words, such as "layer 2, row 0, column 7"."""
    index = tuple(index)
    names = ("layer", "row", "column")[-len(index) :]
    return ", ".join(map("{} {}".format, names, index, strict=True))


def listed(numbers: Iterable[float], separator: str = ",") -> str:
    """Joins numbers as a flag takes them, keeping all the digits of a UTM coordinate."""
    return separator.join(f"{number:.12g}" for number in numbers)


def upturned(values: np.ndarray) -> np.ndarray:
    """Reverses y and z in an array [..., x, C]. GSLIB's order is the opposite of ours in those."""
    return np.flip(values, tuple(range(values.ndim - 2)))
