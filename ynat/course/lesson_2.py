"""Likelihood, priors and posteriors."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray as Array
from scipy import special, stats

from ynat.course.checking import Answer, compare
from ynat.course.lesson_1 import VALUES, shares


def probability(answer: Answer) -> None:
    cases = [{"row": VALUES[0], "choice": 2, "beta": 1.5}, {"row": VALUES[1], "choice": 1, "beta": 0.4}]
    mistakes: dict[str, Answer] = {
        "Return the one of the option `choice`.": lambda row, choice, beta: shares(row**beta),
        "Divide by the total.": lambda row, choice, beta: row[choice] ** beta,
        "Raise each value to beta before adding up.": lambda row, choice, beta: shares(row)[choice] ** beta,
        "The total is that of the values raised to beta.": lambda row, choice, beta: row[choice] ** beta / row.sum(),
        "Options count from 0.": lambda row, choice, beta: shares(row**beta)[choice - 1],
    }
    compare(answer, lambda row, choice, beta: shares(row**beta)[choice], cases, mistakes)


def each_log_p(values: Array, chosen: Array, beta: float) -> Array:
    return special.log_softmax(beta * np.log(values), axis=1)[np.arange(len(chosen)), chosen]


def log_likelihood(answer: Answer) -> None:
    def from_log_p(finish: Callable[[Array], float]) -> Answer:
        return lambda *case: finish(each_log_p(*case))

    rng = np.random.default_rng(1)
    cases = [
        {"values": rng.integers(5, 99, (trials, 3)).astype(float), "chosen": rng.integers(3, size=trials), "beta": 1.7}
        for trials in (3, 1500)
    ]
    mistakes = {
        "Add the logarithms, not the probabilities.": from_log_p(lambda log_p: np.exp(log_p).sum()),
        "That is the likelihood. We want its logarithm.": from_log_p(lambda log_p: np.exp(log_p).prod()),
        "A long product rounds to 0. Add logarithms.": from_log_p(lambda log_p: np.log(np.exp(log_p).prod())),
        "It is negative, so leave out the minus sign.": from_log_p(lambda log_p: -log_p.sum()),
        "Take the sum, not the mean.": from_log_p(np.mean),
        "That is the last trial alone. Use +=.": from_log_p(lambda log_p: log_p[-1]),
        "That is the first trial alone. Return after the loop.": from_log_p(lambda log_p: log_p[0]),
        "Use the natural logarithm, np.log.": from_log_p(lambda log_p: log_p.sum() / np.log(10)),
    }
    compare(answer, from_log_p(np.sum), cases, mistakes)


def posterior(answer: Answer) -> None:
    prior = np.log([0.5, 0.3, 0.2])
    cases = [
        {"log_prior": prior, "log_likelihoods": np.array([-3.0, -1.5, -2.2])},
        {"log_prior": prior, "log_likelihoods": np.array([-5002.0, -5000.5, -5000.0])},
    ]
    mistakes: dict[str, Answer] = {
        "These are logarithms. Use np.exp before you divide.": lambda prior, data: shares(prior + data),
        "Use np.exp before you divide.": lambda prior, data: shares(prior + data - max(prior + data)),
        "Subtract the maximum before np.exp.": lambda prior, data: shares(np.exp(prior + data)),
        "Divide by the total.": lambda prior, data: np.exp(prior + data - max(prior + data)),
        "The prior is missing.": lambda prior, data: special.softmax(data),
        "Logarithms are added, not multiplied.": lambda prior, data: special.softmax(prior * data),
    }
    compare(answer, lambda prior, data: special.softmax(prior + data), cases, mistakes)


def mean_and_sd(answer: Answer) -> None:
    def right(grid: Array, p: Array) -> tuple[float, float]:
        return grid @ p, np.sqrt((grid - grid @ p) ** 2 @ p)

    cases = [
        {"grid": np.array([1.0, 4.0, 12.0]), "probabilities": np.array([0.2, 0.7, 0.1])},
        {"grid": np.array([-2.0, 0.5, 1.0, 3.0]), "probabilities": np.array([0.05, 0.15, 0.3, 0.5])},
    ]
    mistakes: dict[str, Answer] = {
        "That is the variance. Take its root.": lambda grid, p: (grid @ p, right(grid, p)[1] ** 2),
        "Weigh each value by its probability.": lambda grid, p: (grid.mean(), grid.std()),
        "The SD needs the weights too.": lambda grid, p: (grid @ p, grid.std()),
        "Subtract the mean before squaring.": lambda grid, p: (grid @ p, np.sqrt(grid**2 @ p)),
        "The mean comes first.": lambda grid, p: right(grid, p)[::-1],
    }
    compare(answer, right, cases, mistakes)


def disagreement(answer: Answer, values: Array, chosen: Array, grid: Array) -> None:
    log_p = np.transpose([each_log_p(values, chosen, beta) for beta in grid])
    colleague, ours = stats.gamma(30, scale=1 / 3), stats.gamma(3).logpdf(grid)

    def gap(count: int, theirs: Array) -> float:
        data = log_p[:count].sum(axis=0)
        return grid @ (special.softmax(theirs + data) - special.softmax(ours + data))

    def right(count: int) -> float:
        return gap(count, colleague.logpdf(grid))

    mistakes: dict[str, Answer] = {
        "`posterior` wants a log prior, so use .logpdf.": lambda count: gap(count, colleague.pdf(grid)),
        "It is theirs minus ours.": lambda count: -right(count),
        "Use only the first `count` trials.": lambda count: right(len(chosen)),
        "The scale is 1 / 3.": lambda count: gap(count, stats.gamma(30, scale=3).logpdf(grid)),
    }
    compare(answer, right, [{"count": min(count, len(chosen))} for count in (3, 17, len(chosen))], mistakes)


def simple_r_hat(answer: Answer) -> None:
    chains = [np.array([[1.0, 2, 6], [4, 9, 5]]), np.array([[0.0, 1, 1, 3], [2, 2, 7, 1], [9, 8, 9, 12]])]
    mistakes: dict[str, Answer] = {
        "A chain is a row, so use axis=1.": lambda draws: draws.std() / draws.std(axis=0).mean(),
        "Use SDs, not variances.": lambda draws: draws.var() / draws.var(axis=1).mean(),
        "The SD of all draws goes on top.": lambda draws: draws.std(axis=1).mean() / draws.std(),
        "Use NumPy's default, without ddof.": lambda draws: draws.std(ddof=1) / draws.std(axis=1, ddof=1).mean(),
    }
    cases = [{"draws": draws} for draws in chains]
    compare(answer, lambda draws: draws.std() / draws.std(axis=1).mean(), cases, mistakes)
