"""Deviation surveys, and the paths that they give by minimum curvature."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import find_depth, find_role, role_of
from keras_pcgan.formats.tables import Layout, read_table

# A path counts as straight while it turns by less than this angle.
_STRAIGHT = np.radians(1.0)


def _is_survey(names: Sequence[str]) -> bool:
    roles = set(map(role_of, names))
    return roles >= {"depth", "azimuth"} and bool(roles & {"inclination", "dip"})


_LAYOUT = Layout(_is_survey, "the columns well, MD, inclination and azimuth")


@dataclass(frozen=True)
class Trajectory:
    """A hole's unit `tangents` [N, 3], east, north and up, at its rising measured `depths` [N].

    It follows an arc of a circle from each station to the next, and runs straight beyond them.
    """

    depths: np.ndarray
    tangents: np.ndarray

    def offsets(self, depths: np.ndarray) -> np.ndarray:
        """Returns how far the hole is from its collar at these measured depths, as [M, 3]."""
        starts = self._along(np.arange(len(self.depths) - 1), np.diff(self.depths))
        stations = np.cumsum([self.depths[0] * self.tangents[0], *starts], axis=0)
        before = (np.searchsorted(self.depths, depths, "right") - 1).clip(0)
        return stations[before] + self._along(before, depths - self.depths[before])

    def knots(self) -> np.ndarray:
        """Measured depths between which the hole is as good as straight."""
        pieces = np.ceil(self._turns()[:-1] / _STRAIGHT).clip(1).astype(int)
        parts = map(np.linspace, self.depths[:-1], self.depths[1:], pieces + 1, strict=True)
        return np.unique(np.concatenate([self.depths, *parts]))

    def _turns(self) -> np.ndarray:
        """The angle of the arc that starts at each station, which drillers call its dogleg."""
        chords = np.linalg.norm(np.diff(self.tangents, axis=0, append=self.tangents[-1:]), axis=1)
        return 2 * np.arcsin(np.minimum(chords / 2, 1))

    def _along(self, stations: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The displacement after some `lengths` of the arcs that start at these `stations`."""
        turn, start = self._turns()[stations], self.tangents[stations]
        end = self.tangents[np.minimum(stations + 1, len(self.depths) - 1)]
        angle = turn * lengths.clip(0) / np.diff(self.depths, append=np.inf)[stations]
        inward = (end - np.cos(turn)[:, None] * start) / np.maximum(np.sin(turn), 1e-12)[:, None]
        # These are sin(a) / a and (1 − cos(a)) / a, in forms that also hold at a = 0.
        ahead, aside = np.sinc(angle / np.pi), np.sin(angle / 2) * np.sinc(angle / (2 * np.pi))
        return lengths[:, None] * (ahead[:, None] * start + aside[:, None] * inward)


@dataclass(frozen=True)
class Survey:
    """The trajectory of each named hole, or of one whose name is "". `unit` is that of depths."""

    path: Path
    trajectories: dict[str, Trajectory]
    unit: str | None


def read_survey(path: Path) -> Survey:
    table = read_table(path, layout=_LAYOUT)
    depth = find_depth(path, table.names, measured=True)
    tilt, dip = (find_role(path, table.names, role) for role in ("inclination", "dip"))
    columns = depth, dip if tilt is None else tilt, find_role(path, table.names, "azimuth")
    numbers = np.column_stack([table.numbers(index) for index in columns if index is not None])
    depths, tilts, azimuths = numbers.T
    if tilt is None:  # Mines give the angle from the horizontal, and with either sign.
        tilts = 90 - tilts * (-1 if np.nanmedian(tilts) < 0 else 1)
    azimuths = np.where(tilts == 0, 0, azimuths)  # A vertical station may leave it blank.
    is_valid = (depths >= 0) & (tilts >= 0) & (tilts < 180) & (np.abs(azimuths) <= 360)
    for row in np.flatnonzero(~(is_valid & np.isfinite(depths)))[:1]:
        raise InputError(
            f"{table.where(row)}: expected a measured depth from 0, an inclination from 0° to 180° "
            f"and an azimuth in degrees, got {', '.join(f'{x:g}' for x in numbers[row])}."
        )
    tilts, azimuths = np.radians(tilts), np.radians(azimuths)
    sideways = np.sin(tilts) * np.array([np.sin(azimuths), np.cos(azimuths)])
    tangents, rows_of = np.column_stack([*sideways, -np.cos(tilts)]), defaultdict(list)
    for row, hole in enumerate(table.holes() or [""] * len(depths)):
        rows_of[hole].append(row)
    trajectories = {}
    for hole, rows in rows_of.items():
        stations, first, same = np.unique(depths[rows], return_index=True, return_inverse=True)
        own = tangents[rows][first]
        for row in np.array(rows)[(tangents[rows] != own[same]).any(axis=1)][:1]:
            raise InputError(
                f"{table.where(row)}: a second direction at the depth {depths[row]:g}. If the "
                "survey holds several holes, it needs a column well."
            )
        if tilt is not None and stations[0]:  # A well starts vertical, but a mine's hole need not.
            stations, own = np.r_[0, stations], np.vstack([(0, 0, -1), own])
        trajectories[hole] = Trajectory(stations, own)
    return Survey(path, trajectories, None if depth is None else table.unit(depth))
