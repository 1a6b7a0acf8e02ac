"""Find a posterior's peaks: an ensemble of climbers, which start far and wide, go uphill by Newton's method.

scipy.optimize climbs from one start and asks for one point at a time. Here all climbers step together,
so that each call of the likelihood has hundreds of points.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from ynat.inference.target import NO_TRIAL, Target

FIRST_CLIMBERS, MOST_CLIMBERS, CANDIDATES = 32, 512, 8
# If few climbers reach some weighty mode, then probably none has reached another.
ENOUGH_ARRIVALS, FEWEST_ARRIVALS = 4, 2

MOST_STEPS, SMALLEST_GAIN, PATIENCE = 40, 0.02, 2
STRIDES = np.array([2, 1, 0.4, 0.1])  # of Newton's step, all tried at once
LONGEST_STEP = 0.2  # of the range that is searched
PROBE, SAME_PLACE = 0.3, 1.0  # in local SDs. Slopes that are measured so far apart ignore small kinks.

# In log units. A peak that is light but distant still moves an SD, so far more are kept than are weighty.
WEIGHTY, WORTH_KEEPING, SHALLOW_VALLEY = 5.0, 16.0, 2.0
COSTLY = 8.0  # a choice this improbable can hold a peak back, far from where it lies without that choice


@dataclass(frozen=True)
class Climbers:
    """Arrays with no shape given have one entry a climber."""

    x: np.ndarray  # climbers × parameters
    axes: np.ndarray  # climbers × parameters × parameters: each column is one local SD along an axis
    left_out: np.ndarray  # the trial that each ignores, or NO_TRIAL
    height: np.ndarray  # the log joint density
    idle: np.ndarray  # for how many steps each has gained nothing
    arrivals: np.ndarray  # how many have merged into each

    def __getitem__(self, which: np.ndarray) -> "Climbers":
        return Climbers(*(getattr(self, each.name)[which] for each in fields(self)))

    def __add__(self, other: "Climbers") -> "Climbers":
        return Climbers(
            *(np.concatenate([getattr(self, each.name), getattr(other, each.name)]) for each in fields(self))
        )

    @property
    def log_volume(self) -> np.ndarray:
        return np.linalg.slogdet(self.axes)[1]


def find_peaks(target: Target, loo: bool, rng: np.random.Generator) -> tuple[Climbers, bool]:
    """The peaks that matter, with `loo` those of the leave-one-out posteriors too, and whether some may be missing."""
    peaks = climb(target, _scattered(target, FIRST_CLIMBERS, rng))
    while (arrivals := _fewest_arrivals(target, peaks)) < ENOUGH_ARRIVALS and peaks.arrivals.sum() < MOST_CLIMBERS:
        peaks = _merged(peaks + climb(target, _scattered(target, peaks.arrivals.sum(), rng)))
    if loo:
        peaks += _leave_one_out_peaks(target, peaks)
    depth = _without_each_trial(target, peaks)[1]
    peaks = peaks[(depth.min(axis=0) if loo else depth[NO_TRIAL]) < WORTH_KEEPING]
    return _merged(replace(peaks, left_out=np.full_like(peaks.left_out, NO_TRIAL))), arrivals < FEWEST_ARRIVALS


def _leave_one_out_peaks(target: Target, peaks: Climbers) -> Climbers:
    """From each peak, climb on without each trial that is costly there."""
    cost, depth = _without_each_trial(target, peaks)
    promise = np.where(cost > COSTLY, cost - depth, -np.inf)
    trial, peak = np.unravel_index(np.argsort(-promise, axis=None)[:MOST_CLIMBERS], promise.shape)
    height, idle = peaks.height[peak] + cost[trial, peak], np.zeros_like(trial)
    starts = replace(peaks[peak], left_out=trial, height=height, idle=idle)
    return climb(target, starts[promise[trial, peak] > -WORTH_KEEPING])


def _without_each_trial(target: Target, peaks: Climbers) -> tuple[np.ndarray, np.ndarray]:
    """What each trial costs at each peak, and how far the peak's mass is below the largest without that trial.

    Both are (trials + 1) × peaks. The last row leaves nothing out.
    """
    log_joint, log_p = target.evaluate(peaks.x)
    cost = np.vstack([-log_p, np.zeros(len(log_joint))])
    log_mass = log_joint + cost + peaks.log_volume
    return cost, log_mass.max(axis=1, keepdims=True) - log_mass


def _fewest_arrivals(target: Target, peaks: Climbers) -> int:
    """How many climbers reached the least visited weighty mode. Peaks with no valley between are one mode."""
    log_mass = peaks.height + peaks.log_volume
    peaks = peaks[np.flatnonzero(log_mass > log_mass.max() - WEIGHTY)]
    peaks = peaks[np.argsort(-peaks.height)]
    own = np.arange(len(peaks.x))
    higher = np.where(own < own[:, None], _distances(peaks), np.inf).argmin(axis=1)
    way = peaks.x[:, None] + np.linspace(0.1, 0.9, 5)[:, None] * (peaks.x[higher] - peaks.x)[:, None]
    is_joined = target.height(way, peaks.left_out).min(axis=1) > peaks.height - SHALLOW_VALLEY
    return int(_merged(peaks, np.where(is_joined, higher, own)).arrivals.min())


def _scattered(target: Target, size: int, rng: np.random.Generator) -> Climbers:
    """Half start from the priors and half anywhere in a far wider range. Each takes the best of a few places."""
    dimensions, width = len(target.low), target.high - target.low
    places = target.low + width * rng.random((size, CANDIDATES, dimensions))
    for k, prior in enumerate(target.priors.values()):
        with np.errstate(divide="ignore"):
            places[::2, :, k] = prior.link(prior.quantile(rng.random((size // 2, CANDIDATES))))
    places, left_out = np.clip(places, target.low, target.high), np.full(size, NO_TRIAL)
    heights = target.height(places, left_out)
    return Climbers(
        x=places[np.arange(size), heights.argmax(axis=1)],
        axes=np.tile(np.diag(width / 50), (size, 1, 1)),
        left_out=left_out,
        height=heights.max(axis=1),
        idle=np.zeros(size, int),
        arrivals=np.ones(size, int),
    )


def climb(target: Target, climbers: Climbers) -> Climbers:
    """The distinct places where the climbers come to rest."""
    for _ in range(MOST_STEPS):
        moving = climbers.idle < PATIENCE
        if not moving.any():
            break
        climbers = _merged(climbers[~moving] + _step(target, climbers[moving]))
    return climbers


def _step(target: Target, climbers: Climbers) -> Climbers:
    slope, curvature = _derivatives(target, climbers)
    sharpness, turn = np.linalg.eigh(-curvature)
    # Where the ground is flat or curves upwards, an axis at most doubles.
    rescale = turn / np.sqrt(np.maximum(np.abs(sharpness), 1 / 4))[:, None]
    axes = climbers.axes @ rescale
    newton = np.einsum("cij,ckj,ck->ci", axes, rescale, slope)
    longest = LONGEST_STEP * (target.high - target.low)
    newton /= np.maximum(np.abs(newton / longest).max(axis=1, keepdims=True), 1)
    axes /= np.maximum(np.linalg.norm(axes / longest[:, None], axis=1, keepdims=True), 1)

    tried = climbers.x[:, None] + STRIDES[:, None] * newton[:, None]
    heights = target.height(tried, climbers.left_out)
    best, height = tried[np.arange(len(tried)), heights.argmax(axis=1)], heights.max(axis=1)
    x = np.where((height > climbers.height)[:, None], best, climbers.x)
    idle = np.where(height > climbers.height + SMALLEST_GAIN, 0, climbers.idle + 1)
    return replace(climbers, x=x, axes=axes, idle=idle, height=np.maximum(height, climbers.height))


def _derivatives(target: Target, climbers: Climbers) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the Hessian along each climber's own axes, by finite differences."""
    dimensions = climbers.x.shape[1]
    unit, (first, second) = np.eye(dimensions), np.triu_indices(dimensions, 1)
    probes = PROBE * np.vstack([unit, -unit, unit[first] + unit[second]])
    rise = target.height(climbers.x[:, None] + probes @ np.swapaxes(climbers.axes, 1, 2), climbers.left_out)
    ahead, behind, diagonal = np.split(
        np.maximum(rise - climbers.height[:, None], -1e9), [dimensions, 2 * dimensions], 1
    )
    curvature = (ahead + behind)[:, None] * unit
    curvature[:, first, second] = curvature[:, second, first] = diagonal - ahead[:, first] - ahead[:, second]
    return (ahead - behind) / (2 * PROBE), curvature / PROBE**2


def _distances(climbers: Climbers) -> np.ndarray:
    """From each climber, in its own SDs, to each other."""
    return np.linalg.norm(np.linalg.solve(climbers.axes, climbers.x.T - climbers.x[:, :, None]), axis=1)


def _leaders(climbers: Climbers) -> np.ndarray:
    """For each climber, the highest one that is in the same place by the measure of both."""
    apart = _distances(climbers)
    together = (np.maximum(apart, apart.T) < SAME_PLACE) & (climbers.left_out[:, None] == climbers.left_out)
    return np.where(together, climbers.height, -np.inf).argmax(axis=1)


def _merged(climbers: Climbers, leader: np.ndarray | None = None) -> Climbers:
    """Those who lead themselves, with the arrivals of all their followers."""
    leader = _leaders(climbers) if leader is None else leader
    while (leader != leader[leader]).any():
        leader = leader[leader]
    kept = np.unique(leader)
    return replace(climbers[kept], arrivals=np.bincount(leader, climbers.arrivals).astype(int)[kept])
