"""One axis of the lattice, and how it adapts to what the last lattice showed."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

# In log units below the highest node: what may be ignored, and the margin kept on top of that.
NEGLIGIBLE, MARGIN = 7.0, 1.0
FEWEST_NODES = 7
MAX_REFINEMENT, MAX_COARSENING, SPACING_MARGIN = 5.0, 1.5, 0.85
MAX_GROWTH = 0.25  # of the spacing, from one node to the next

# A Gaussian filter and its derivative. Smoothing the nodes with it makes them a smooth function of
# their index, and the sum over the index keeps its exponential accuracy although the spacing varies.
_OFFSETS = np.arange(-6, 7)
_SMOOTH = np.exp(-0.5 * (_OFFSETS / 1.2) ** 2)
_SLOPE = _OFFSETS * _SMOOTH / (_OFFSETS**2 @ _SMOOTH)
_SMOOTH /= _SMOOTH.sum()


class Profile(NamedTuple):
    """What the lattice says about each node of one axis, at its worst over the other axes."""

    height: np.ndarray  # in log units, relative to the posterior's highest node
    ceiling: np.ndarray  # how high it could be between the nodes
    excess: np.ndarray  # by what factor it bends more than this spacing allows


class _Demand(NamedTuple):
    """What some nodes of the old axis ask of the new one. Each array has an entry for each of them."""

    low: np.ndarray  # the new axis must cover from here
    high: np.ndarray  # to here
    node: np.ndarray
    reach: np.ndarray  # the node's old spacing
    spacing: np.ndarray  # the largest new spacing within that reach


@dataclass(frozen=True)
class Axis:
    """Nodes on a parameter's unbounded scale, in separate stretches of the given sizes."""

    nodes: np.ndarray  # ascending
    spacing: np.ndarray  # nodes: the width that each stands for in a sum
    sizes: np.ndarray  # stretches: how many nodes each has

    @classmethod
    def even(cls, low: float, high: float, size: int) -> "Axis":
        return cls(np.linspace(low, high, size), np.full(size, (high - low) / (size - 1)), np.array([size]))

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last node of each stretch."""
        return np.cumsum(self.sizes) - self.sizes, np.cumsum(self.sizes) - 1

    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each node's cell begins, and its width. Within a stretch the cells meet exactly."""
        middles = (self.nodes[1:] + self.nodes[:-1]) / 2
        low, high = np.r_[0, middles], np.r_[middles, 0]
        low[self.ends[0]], high[self.ends[1]] = self.nodes[self.ends[0]], self.nodes[self.ends[1]]
        return low, high - low

    def bend(self, values: np.ndarray, axis: int) -> np.ndarray:
        """The downward second difference. An end node takes its neighbour's."""
        centre = np.arange(len(self.nodes))
        centre[self.ends[0]] += 1
        centre[self.ends[1]] -= 1
        return np.maximum(-np.diff(values, 2, axis=axis), 1e-9).take(centre - 1, axis=axis)

    def suffices(self, profile: Profile) -> bool:
        return bool(profile.excess.max() <= 1 and profile.ceiling[np.concatenate(self.ends)].max() < -NEGLIGIBLE)

    def refined(self, profile: Profile, only_finer: bool) -> "Axis":
        """Keep the nodes that matter, follow tails that run off an end, and space the nodes as needed."""
        low, high = self.nodes - self.spacing, self.nodes + self.spacing
        for first, last in zip(*self.ends, strict=True):
            for edges, end, outwards in ((low, first, -1), (high, last, 1)):
                left_to_fall = max(profile.height[end] + NEGLIGIBLE, 0)
                fall = max(profile.height[end - outwards] - profile.height[end], 1e-9)
                edges[end] += outwards * self.spacing[end] * min(left_to_fall / fall, (last - first) / 3)
        most = SPACING_MARGIN if only_finer else MAX_COARSENING
        wanted = self.spacing * np.clip(SPACING_MARGIN / np.sqrt(profile.excess), 1 / MAX_REFINEMENT, most)
        kept = np.flatnonzero(profile.ceiling > -NEGLIGIBLE - MARGIN)
        kept = kept[np.argsort(low[kept])]
        apart = low[kept][1:] > np.maximum.accumulate(high[kept] + self.spacing[kept])[:-1]
        demand = _Demand(low, high, self.nodes, self.spacing, wanted)
        parts = np.split(kept, np.flatnonzero(apart) + 1)
        stretches = [_stretch(_Demand(*(each[part] for each in demand))) for part in parts]
        nodes, spacing = map(np.concatenate, zip(*stretches, strict=True))
        return Axis(nodes, spacing, np.array([len(stretch[0]) for stretch in stretches]))


def _stretch(demand: _Demand) -> tuple[np.ndarray, np.ndarray]:
    """Nodes that meet the demand, and their spacing."""
    low, high = demand.low.min(), demand.high.max()
    x = np.linspace(low, high, 16 * len(demand.node) + 2)
    away = np.maximum(np.abs(x[:, None] - demand.node) - np.maximum(demand.reach, 2 * demand.spacing) / 2, 0)
    density = 1 / (demand.spacing + MAX_GROWTH * away).min(axis=1)
    index = np.r_[0, np.cumsum((density[1:] + density[:-1]) / 2 * np.diff(x))]
    rough = np.interp(np.linspace(0, index[-1], max(FEWEST_NODES, int(index[-1]) + 2)), index, x)
    beyond = _OFFSETS[_OFFSETS > 0]
    padded = np.r_[low - (rough[1] - low) * beyond[::-1], rough, high + (high - rough[-2]) * beyond]
    return np.correlate(padded, _SMOOTH), np.correlate(padded, _SLOPE)
