"""EVPRM with fading counts and a lapse, integrated on a dense grid by plain loops that share nothing with ynat."""

import numba
import numpy as np
import plain
from scipy import special, stats

PRIORS = {
    "h": stats.beta(3, 3),
    "beta": stats.gamma(3),
    "r0": stats.gamma(55, scale=1 / 0.75),
    "keep": stats.beta(8, 1),
    "lapse": stats.beta(1, 20),
}


def history(trials):
    """For each completed trial: the rewards, which of them are known, and the choice."""
    rows, tried, block = [], set(), None
    for row in trials[trials.sequence.str.len() == 4].itertuples():
        if row.block != block:
            tried, block = {row.default}, row.block
        rows.append(
            (plain.rewards(row), [moves in tried for moves in plain.PATHS], list(plain.PATHS).index(row.sequence))
        )
        tried.add(row.sequence)
    return [np.array(column) for column in zip(*rows, strict=True)]


@numba.njit(fastmath=True, error_model="numpy")
def sums(reward, known, chosen, h, beta, r0, keep, lapse, log_prior, level):
    """Each node's joint density over exp(level), and for each trial the sum of that over the choice's probability."""
    faded = np.zeros((len(keep), len(chosen), 36))
    for t in range(1, len(chosen)):
        for k in range(len(keep)):
            faded[k, t] = keep[k] * faded[k, t - 1]
            faded[k, t, chosen[t - 1]] += 1
    joint, inverse, trial = np.zeros(log_prior.shape), np.zeros(len(chosen)), np.arange(len(chosen))
    for b, r in np.ndindex(len(beta), len(r0)):
        value = ((np.where(known, reward, r0[r]) + 1e-10) / 100) ** beta[b]
        own, total = np.array([value[t, chosen[t]] for t in trial]), value.sum(axis=1)
        for k in range(len(keep)):
            habit, habits = np.array([faded[k, t, chosen[t]] for t in trial]), (value * faded[k]).sum(axis=1)
            for i in range(len(h)):
                share = own * (1 / h[i] + habit) / (total / h[i] + habits)
                for j in range(len(lapse)):
                    log_likelihood = 0.0
                    for first in range(0, len(chosen), 32):
                        product = 1.0
                        for each in share[first : first + 32]:
                            product *= (1 - lapse[j]) * each + lapse[j] / 36
                        log_likelihood += np.log(product + 1e-300)
                    joint[i, b, r, k, j] = np.exp(log_likelihood + log_prior[i, b, r, k, j] - level)
                    if joint[i, b, r, k, j] > 1e-16:
                        inverse += joint[i, b, r, k, j] / ((1 - lapse[j]) * share + lapse[j] / 36)
    return joint, inverse


def exact_fit(trials, draws, level, size=24):
    """A row like those of `Fit.summary`. `draws` only say where the nodes are densest: they reach 15 SDs out."""
    u, nodes, log_prior = np.linspace(-3, 3, size), {}, 0.0
    for name, prior in PRIORS.items():
        is_share = prior.support() == (0, 1)
        x = special.logit(draws[name]) if is_share else np.log(draws[name])
        x, width = np.median(x) + 1.5 * x.std() * np.sinh(u), 1.5 * x.std() * np.cosh(u) * (u[1] - u[0])
        x = np.clip(x, -30, 30 if is_share else 4.5 + 2 * (name == "r0"))
        nodes[name] = special.expit(x) if is_share else np.exp(x)
        slope = nodes[name] * special.expit(-x) if is_share else nodes[name]
        log_prior = np.add.outer(log_prior, prior.logpdf(nodes[name]) + np.log(slope * width))
    joint, inverse = sums(*history(trials), *nodes.values(), log_prior, level)
    row = {"log_evidence": level + np.log(joint.sum()), "looic": 2 * np.log(inverse / joint.sum()).sum()}
    for axis, (name, values) in enumerate(nodes.items()):
        mass = joint.sum(axis=tuple(set(range(5)) - {axis})) / joint.sum()
        row[f"{name}_mean"], row[f"{name}_sd"] = mass @ values, np.sqrt(mass @ (values - mass @ values) ** 2)
    return row
