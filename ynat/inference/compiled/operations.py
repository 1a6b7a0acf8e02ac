"""How each NumPy function is written for single numbers. Truth values are the numbers 0 and 1."""

from typing import Any

import numpy as np
from scipy import special

from ynat.inference.compiled.tracing import Node, Uncompilable

_MAXIMUM = "({0} if ({0} > {1}) | ({0} != {0}) else {1})"  # as in NumPy, NaN wins
_MINIMUM = "({0} if ({0} < {1}) | ({0} != {0}) else {1})"
_NUMBAS_OWN = ("abs", "sign", "sqrt", "floor", "ceil", "sin", "cos", "arctan", "arcsinh")
_WITHOUT_LOGARITHM = {"(2.0)": "{0} * {0}", "(3.0)": "{0} * {0} * {0}", "(0.5)": "np.sqrt({0})"}  # powers

ELEMENTWISE: dict[Any, str] = {
    np.add: "{0} + {1}",
    np.subtract: "{0} - {1}",
    np.multiply: "{0} * {1}",
    np.divide: "{0} / {1}",
    np.negative: "-{0}",
    np.positive: "{0}",
    np.copy: "{0}",
    np.square: "{0} * {0}",
    np.maximum: _MAXIMUM,
    np.minimum: _MINIMUM,
    np.where: "{1} if {0} != 0 else {2}",
    np.less: "{0} < {1}",
    np.less_equal: "{0} <= {1}",
    np.greater: "{0} > {1}",
    np.greater_equal: "{0} >= {1}",
    np.equal: "{0} == {1}",
    np.not_equal: "{0} != {1}",
    np.logical_and: "({0} != 0) & ({1} != 0)",
    np.logical_or: "({0} != 0) | ({1} != 0)",
    np.logical_xor: "({0} != 0) ^ ({1} != 0)",
    np.logical_not: "{0} == 0",
    np.log2: "vector_math.log({0}) / np.log(2)",
    np.log10: "vector_math.log({0}) / np.log(10)",
    np.exp2: "vector_math.exp({0} * np.log(2))",
    special.expit: "vector_math.expit({0})",
    special.logit: "vector_math.log({0} / (1 - {0}))",
    special.erf: "math.erf({0})",
    special.ndtr: "math.erfc(-{0} / np.sqrt(2)) / 2",
    special.gammaln: "math.lgamma({0})",
}
ELEMENTWISE |= {getattr(np, name): f"vector_math.{name}({{0}})" for name in ("exp", "log", "log1p", "expm1", "tanh")}
ELEMENTWISE |= {getattr(np, name): f"vector_math.{name}({{0}}, {{1}})" for name in ("power", "logaddexp")}
ELEMENTWISE |= {getattr(np, name): f"np.{name}({{0}})" for name in _NUMBAS_OWN}
_ON_TRUTH_VALUES: dict[Any, Any] = {
    np.bitwise_and: np.logical_and,
    np.bitwise_or: np.logical_or,
    np.bitwise_xor: np.logical_xor,
    np.invert: np.logical_not,
}


def largest(exponents: np.ndarray, axis: int) -> np.ndarray:
    """The maximum that keeps a softmax from overflowing. It need not pass a NaN on, because the exponents do."""
    return np.max(exponents, axis)


# Over the sequences: where each starts, and how the next value {0} joins the result so far {1}.
REDUCTIONS: dict[Any, tuple[str, str]] = {
    np.sum: ("0.0", "{0} + {1}"),
    largest: ("-np.inf", "{0} if {0} > {1} else {1}"),
    **dict.fromkeys((np.max, np.amax), ("-np.inf", _MAXIMUM)),
    **dict.fromkeys((np.min, np.amin), ("np.inf", _MINIMUM)),
}


def is_elementwise(node: Node) -> bool:
    is_plain_ufunc = isinstance(node.function, np.ufunc) and node.function.signature is None
    return not node.function or node.function in ELEMENTWISE or is_plain_ufunc


def reduction(node: Node) -> tuple[str, str] | None:
    over_sequences = node.options.get("axis") == 0 and node.options.keys() <= {"axis", "keepdims"}
    return REDUCTIONS.get(node.function) if over_sequences and node.arguments[0].by_sequence else None


def expression(node: Node, arguments: list[str]) -> str:
    """Source code for `node`, given that of its arguments."""
    is_truth = node.example.dtype == bool
    function = _ON_TRUTH_VALUES.get(node.function, node.function) if is_truth else node.function
    if function not in ELEMENTWISE or node.options:
        raise Uncompilable(f"np.{getattr(function, '__name__', '')}")
    if function is np.power and arguments[1] in _WITHOUT_LOGARITHM:
        return _WITHOUT_LOGARITHM[arguments[1]].format(*arguments)
    source = ELEMENTWISE[function].format(*arguments)
    return f"1.0 if {source} else 0.0" if is_truth and function is not np.where else source
