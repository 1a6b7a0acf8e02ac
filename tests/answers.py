"""For each exercise, a right answer that is written unlike the solution, and then plausible wrong ones.

Each is the body of the exercise's function. A wrong one comes with words from the hint that it should get, or with
None if its mistake is not one that the check knows, so that it must get no hint.
"""

PLAY = """counts, choices = {start}(len(values)), []
for _ in range(rounds):
    p = habit_probabilities(values, counts, beta, h)
    choices.append({pick})
    {learn}
return choices"""
DRAW, ADD = "rng.choice(len(values), p=p)", "counts[choices[-1]] += 1"
SHARE = "return das_share(ynat.simulate({}))"
DISAGREE = """data = np.array([log_likelihood(values[:{n}], chosen[:{n}], beta) for beta in grid])
theirs = posterior(stats.gamma(30, scale=1 / 3).{density}(grid), data)
return {sign}(grid @ theirs - grid @ posterior(log_prior, data))"""
COHORTS = "return [variety(ynat.simulate(fit.model, {})) for k in range(count)]"
STICKY = "return ynat.Model('Sticky', {{'beta': BETA, 'r0': R0, 'stay': {}}}, {})"
SCORES = "mine, papers = ynat.fit(table, model).summary.looic.sum(), {}.summary.looic.sum()\nreturn {}"
EVPRM = "ynat.fit(table, 'EVPRM')"
TASTE = "return ynat.Model('Taste', {{'r0': R0, 'beta': BETA, 'taste': ynat.Normal(0, 1)}}, {})"
AGENTS = "return ynat.simulate(taste_model(), count, parameters={{'beta': 4, {}}}, seed=5)"
LEAD = "a, b = (ynat.fit(table, name).summary.looic for name in ('EVPRM', 'EVPM'))\nreturn {}"
DEALS = "return np.mean([own_share(use, {}) {} own_share(use, dealt) for _ in range(2000)])"

ANSWERS = {
    "reward": (
        "return np.clip(100 - 2 * np.abs(points - goal), 0, None)",
        ("return max(0, 100 - 2 * (goal - points))", "cost the same"),
        ("return 100 - 2 * abs(goal - points)", "never below 0"),
        ("return abs(100 - 2 * abs(goal - points))", None),
        ("max(0, 100 - 2 * abs(goal - points))", "returns nothing"),
    ),
    "das_share": (
        "return sum(table.sequence == table['default']) / sum(len(each) == 4 for each in table.sequence)",
        ("return (table.sequence == table['default']).mean()", "time-outs out"),
        ("return 100 * sum(table.sequence == table['default']) / sum(table.sequence.str.len() == 4)", "percentage"),
        ("return (table.sequence[table.sequence.str.len() == 4] == 'LDDL').mean()", "column `default`"),
        ("return (table.sequence.str.len() == 4).mean()", None),
    ),
    "choice_probabilities": (
        "return [value**beta / sum(values**beta) for value in values]",
        ("return values**beta", "Divide"),
        ("return (values / values.sum()) ** beta", "power first"),
        ("return np.exp(beta * values) / np.exp(beta * values).sum()", None),
    ),
    "habit_probabilities": (
        "w = choice_probabilities(values, beta) * (1 + h * counts)\nreturn w / sum(w)",
        ("w = values**beta * (h + counts)\nreturn w / w.sum()", "not h"),
        ("w = values**beta * 1 / h + counts\nreturn w / w.sum()", "brackets"),
        ("return choice_probabilities(values, beta) * (1 / h + counts)", None),
    ),
    "play": (
        PLAY.format(start="np.zeros", pick="int((rng.random(2)[1] > np.cumsum(p)).sum())", learn=ADD),
        (PLAY.format(start="np.zeros", pick=DRAW, learn="pass"), "never change"),
        (PLAY.format(start="np.zeros", pick=DRAW, learn="counts[choices[-1]] = 1"), "keeps growing"),
        (PLAY.format(start="np.ones", pick=DRAW, learn=ADD), "at 0"),
        (PLAY.format(start="np.zeros", pick="p.argmax()", learn=ADD), "likeliest"),
        (PLAY.format(start="np.zeros", pick=DRAW, learn=ADD) + "[1:]", None),
        (PLAY.format(start="np.zeros", pick=DRAW, learn=ADD).replace("beta, h", "h, beta"), "swapped"),
    ),
    "simulated_das_share": (
        SHARE.format("'evprm', parameters={'h': [h] * 20, 'r0': 65, 'beta': 5}, seed=9"),
        (SHARE.format("'EVPRM', 20, parameters={'h': h, 'beta': 5}"), "Give r0"),
        (SHARE.format("'EVPRM', 20, parameters={'h': 1 / (1 + h), 'beta': 5, 'r0': 65}"), None),
        (SHARE.format("'EVPRM', parameters={'h': h, 'beta': 5, 'r0': 65}"), None),
    ),
    "probability": (
        "return 1 / sum((each / row[choice]) ** beta for each in row)",
        ("return row**beta / (row**beta).sum()", "option `choice`"),
        ("return row[choice] ** beta / row.sum() ** beta", "before adding"),
        ("return row[choice] / row.sum()", None),
    ),
    "log_likelihood": (
        "return sum(np.log([probability(values[t], chosen[t], beta) for t in range(len(chosen))]))",
        ("return sum(probability(*each, beta) for each in zip(values, chosen))", "not the probabilities"),
        ("return np.log(np.prod([probability(*each, beta) for each in zip(values, chosen)]))", "rounds to 0"),
        ("return -sum(np.log(probability(*each, beta)) for each in zip(values, chosen))", "minus sign"),
    ),
    "posterior": (
        "p = np.exp(log_prior) * np.exp(log_likelihoods - max(log_likelihoods))\nreturn p / p.sum()",
        ("p = log_prior + log_likelihoods\nreturn p / p.sum()", "np.exp"),
        ("p = np.exp(log_prior + log_likelihoods)\nreturn p / p.sum()", "maximum"),
        ("p = np.exp(log_likelihoods - max(log_likelihoods))\nreturn p / p.sum()", "prior is missing"),
    ),
    "mean_and_sd": (
        "m = np.average(grid, weights=probabilities)\nreturn [m, (grid**2 @ probabilities - m**2) ** 0.5]",
        ("m = grid @ probabilities\nreturn m, (grid - m) ** 2 @ probabilities", "variance"),
        ("return grid.mean(), grid.std()", "Weigh"),
        ("m = grid @ probabilities\nreturn m, abs(grid - m) @ probabilities", None),
    ),
    "disagreement": (
        DISAGREE.format(n="count", sign="", density="logpdf"),
        (DISAGREE.format(n="count", sign="", density="pdf"), "logpdf"),
        (DISAGREE.format(n="count", sign="-", density="logpdf"), "theirs minus ours"),
        (DISAGREE.format(n="None", sign="", density="logpdf"), "first `count`"),
    ),
    "simple_r_hat": (
        "return np.std(draws.ravel()) / np.mean([np.std(chain) for chain in draws])",
        ("return draws.std() / draws.std(axis=0).mean()", "axis=1"),
        ("return draws.var() / draws.var(axis=1).mean()", "not variances"),
        ("return draws.std() / draws[0].std()", None),
    ),
    "left_out_probabilities": (
        "return [(sum(np.delete(tosses, k) == toss) + 1) / (len(tosses) + 1) for k, toss in enumerate(tosses)]",
        ("return [(sum(tosses == toss) + 1) / (len(tosses) + 2) for toss in tosses]", "out of its own"),
        ("return (tosses.sum() - tosses + 1) / (len(tosses) + 1)", "tails"),
        ("return [(sum(tosses == toss) - 1) / (len(tosses) - 1) for toss in tosses]", None),
    ),
    "looic": (
        "return sum(np.log(1 / p**2) for p in probabilities)",
        ("return -2 * np.log(probabilities).mean()", "not the mean"),
        ("return -2 * np.log(probabilities.sum())", "before adding"),
        ("return -2 * np.log10(probabilities).sum()", None),
    ),
    "total_and_error": (
        "return sum(differences), len(differences) * pd.Series(differences).sem()",
        ("return differences.sum(), 2 * differences.std(ddof=1)", None),
        ("return differences.sum(), len(differences) ** 0.5 * np.std(differences)", "ddof=1"),
        ("return differences.sum(), pd.Series(differences).sem()", "of the mean"),
    ),
    "coverage": (
        "return table['true'].between(table['mean'] - 2 * table.sd, table['mean'] + 2 * table.sd).mean()",
        ("return (table['true'] - table['mean'] < 2 * table.sd).mean()", "either side"),
        ("return (abs(table['true'] - table['mean']) < table.sd).mean()", "two SDs"),
        ("return (abs(table['true'] - table['mean']) < 2).mean()", None),
    ),
    "variety": (
        "return np.mean([len({s for s in own.sequence if len(s) == 4}) for _, own in table.groupby('participant')])",
        ("return table.groupby('participant').sequence.nunique().mean()", "time-outs"),
        ("return table.sequence[table.sequence.str.len() == 4].nunique()", "for each participant"),
        ("return table[table.sequence.str.len() == 4].groupby('participant').size().mean()", None),
    ),
    "simulated_variety": (
        COHORTS.format("parameters=dict(fit.means), design=design, seed=100 + 7 * k").replace(
            "return", "return np.array("
        )
        + ")",
        (COHORTS.format("parameters=fit.means, design=design"), "own seed"),
        (COHORTS.format("len(fit.means), design=design, seed=k"), "fitted values"),
        (COHORTS.format("parameters=fit.means, seed=k + 1"), "`design`"),
    ),
    "split": (
        "return [pd.concat(table[table.participant == each] for each in people[first::2]) for first in (0, 1)]",
        ("return table[0::2], table[1::2]", "not the rows"),
        ("return [table[table.participant.isin(people[first::2])] for first in (1, 0)]", "comes first"),
        ("first = table.participant.isin(people[0::2])\nreturn table[first], table[~first]", "neither"),
    ),
    "sticky": (
        "return np.where(last, stay, 0)",
        ("return last + stay", "multiply"),
        ("return np.exp(stay * last)", "exponential"),
        ("return abs(stay) * last", None),
    ),
    "sticky_model": (
        STICKY.format("ynat.Normal(1, 3)", "[lambda stay, last: last * stay, proxy_value]"),
        (STICKY.format("ynat.Gamma(2, 1)", "[proxy_value, sticky]"), None),
        (STICKY.format("ynat.Normal(0, 2)", "[proxy_value, sticky, sticky]"), None),
        ("return ynat.Model('Sticky', {'stay': ynat.Normal(0, 2)}, [sticky])", None),
    ),
    "fade": (
        "return 0.7 * trace + 0.3 * chosen",
        ("return 0.3 * trace + 0.7 * chosen", "70%"),
        ("return trace + 0.3 * chosen", "has to fade"),
        ("return 0.7 * trace", None),
    ),
    "saving": (
        SCORES.format(EVPRM, "(papers - mine) / papers"),
        (SCORES.format("to_beat", "1 - mine / papers"), "of other people"),
        (SCORES.format(EVPRM, "(papers - mine) / mine"), "EVPRM's score"),
        (SCORES.format(EVPRM, "papers - mine"), None),
    ),
    "my_model": (
        "terms = [lambda known_reward, a: a * (known_reward / 100) ** 3,\n"
        "         lambda count, last, b: b * (np.log1p(count) + 2 * last)]\n"
        "return ynat.Model('Other', dict.fromkeys(['a', 'b', 'sight'], ynat.Normal(1, 3)), [*terms, all_rewards])",
        ("return fading", None),
        ("return ynat.MODELS['EVPRM']", None),
        ("return ynat.Model('Guessing', {}, [])", None),
    ),
    "taste_probabilities": (
        "w = np.exp(beta * np.log(values) + taste)\nreturn w / sum(w)",
        ("w = values**beta * taste\nreturn w / w.sum()", "np.exp"),
        ("return values**beta * np.exp(taste)", "Divide"),
        ("w = (values + taste) ** beta\nreturn w / w.sum()", None),
    ),
    "taste_model": (
        TASTE.format("[lambda taste: 1.0 * taste, proxy_value]"),
        (TASTE.format("[proxy_value, lambda taste: np.exp(taste)]"), "exponential"),
        (TASTE.format("[proxy_value, lambda taste, count: taste * count]"), None),
        ("return ynat.MODELS['EVPM']", None),
    ),
    "taste_agents": (
        AGENTS.format("'r0': 60, 'taste': spread * np.random.default_rng(3).standard_normal((count, 36))"),
        (AGENTS.format("'r0': 60, 'taste': rng.normal(0, spread, count)"), "no favourite"),
        (AGENTS.format("'r0': 60, 'taste': [rng.normal(0, spread, 36)] * count"), "its own"),
        (AGENTS.format("'r0': 60, 'taste': rng.normal(0, spread**2, (count, 36))"), None),
        (AGENTS.format("'taste': rng.normal(0, spread, (count, 36))"), "Give r0"),
    ),
    "habit_lead": (
        LEAD.format("sum(b - a)"),
        (LEAD.format("sum(a - b)"), "Lower is better"),
        (LEAD.format("(b - a).mean()"), "not the mean"),
        (LEAD.format("(b > a).sum()"), None),
    ),
    "own_share": (
        "return sum(row[path] for row, path in zip(use, dealt)) / len(use)",
        ("return use[:, dealt].mean()", "one path"),
        ("return sum(row[path] for row, path in zip(use, dealt))", "not the sum"),
        ("return use.max(axis=1).mean()", None),
    ),
    "shuffle_p": (
        DEALS.format("dealt[np.argsort(rng.random(len(dealt)))]", ">="),
        (DEALS.format("rng.permutation(dealt)", ">"), "tie"),
        (DEALS.format("rng.permutation(dealt)", "<="), "at least as well"),
        (DEALS.format("rng.integers(use.shape[1], size=len(dealt))", ">="), None),
    ),
}
