"""Write a recorded trial out as loops, and compile them with numba.

The innermost loop runs over `LANES` parameter points, so it vectorises, and their memories stay in the
processor's fastest cache through all the trials. `CompiledReplay.source` shows what was written.
"""

import functools
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from ynat.choices import OPTIONS
from ynat.inference import vector_math
from ynat.inference.compiled import operations
from ynat.inference.compiled.tracing import Node
from ynat.inference.lanes import CACHE_LINE, LANES, on_stack
from ynat.model import Memory

_FRAME = """\
def kernel(data, rows, tables, chosen, boundary, slot, log_p):
    room = np.empty(len(tables) * LANES + CACHE_LINE)
    table = room[-np.int64(room.ctypes.data) % CACHE_LINE // 8 :][: len(tables) * LANES].reshape(-1, LANES)
{declare}
    for first in range(0, tables.shape[1], LANES):
        for row in range(len(tables)):
            for lane in range(LANES):
                table[row, lane] = tables[row, np.uint64(first + lane)]
        for trial in range(len(chosen)):
            result = slot[trial]  # read within the loop that writes it, this would keep that from vectorising
            if boundary[trial]:
                for option in range(SEQUENCES):
                    for lane in range(LANES):
{recall}
{trial}
"""
_EVERY_SEQUENCE, _THE_CHOSEN, _ONCE = "for option in range(SEQUENCES):", "for option in (chosen[trial],):", "if True:"


def at_chosen(values: np.ndarray) -> np.ndarray:
    """Stands for the chosen sequence's value in a record. Only the shape of what it returns is used."""
    return np.broadcast_to(values, np.broadcast_shapes(values.shape, (1, 1)))[0]


@dataclass(frozen=True)
class Trial:
    """One trial of a model, as recorded."""

    log_p: Node  # of the choice
    after: Mapping[str, Node]  # each learned memory after the choice
    memories: Mapping[str, Memory]


class _Writer:
    """Writes one loop after another. A value that crosses from one to the next is kept in an array."""

    def __init__(self, places: Mapping[Node, str], memories: Sequence[str]) -> None:
        self.places = dict(places)
        self.declarations: list[str] = []
        self.lines: list[str] = []
        self.memories = {name: self.array(by_sequence=True) for name in memories}

    def array(self, by_sequence: bool) -> str:
        name = f"kept{len(self.declarations)}"
        shape, index = ((len(OPTIONS), LANES), "option, lane") if by_sequence else ((LANES,), "lane")
        self.declarations.append(f"{name} = carray(on_stack({math.prod(shape)}), {shape})")
        return f"{name}[{index}]"

    def loop(self, over: str, nodes: Sequence[Node], statements: Sequence[str]) -> None:
        """Compute `nodes`, and then run the statements, which refer to them as {0}, {1} and so on."""
        body: dict[Node, tuple[str, str]] = {}
        values = [self.value(node, body, over) for node in nodes]
        lines = [f"{name} = {source}" for name, source in body.values()] + [each.format(*values) for each in statements]
        self.lines += [over, "    for lane in range(LANES):", *(f"        {line}" for line in lines)]

    def value(self, node: Node, body: dict[Node, tuple[str, str]], over: str) -> str:
        """What `node` is called in a loop, after adding what computes it to the loop's `body`."""
        if node in body:
            return body[node][0]
        if node in self.places or node.memory:
            source = self.places.get(node) or self.memories[node.memory]
        elif not node.function:
            return f"({float(node.example)!r})"
        elif node.function is at_chosen or operations.reduction(node) or (over != _ONCE and not node.by_sequence):
            source = self.places[node] = self.for_the_trial(node)
        else:
            source = operations.expression(node, [self.value(each, body, over) for each in node.arguments])
        body[node] = f"x{len(body)}", source
        return body[node][0]

    def for_the_trial(self, node: Node) -> str:
        """Compute a value that all sequences share in a loop of its own, and say where it is kept."""
        result = self.array(by_sequence=False)
        if reduction := operations.reduction(node):
            (operand,), (start, step) = node.arguments, reduction
            is_needed_again = node.function is operations.largest
            kept = {operand: self.array(by_sequence=True)} if is_needed_again else {}
            self.loop(_ONCE, [], [f"{result} = {start}"])
            stores = [f"{each} = {{0}}" for each in kept.values()]
            self.loop(_EVERY_SEQUENCE, [operand], [f"{result} = {step.replace('{1}', result)}", *stores])
            self.places |= kept
        elif node.function is at_chosen:
            self.loop(_THE_CHOSEN, node.arguments, [f"{result} = {{0}}"])
        else:
            self.loop(_ONCE, [node], [f"{result} = {{0}}"])
        return result


def write(trial: Trial, places: Mapping[Node, str]) -> str:
    """The kernel's source. `places` says where it finds the nodes that are computed outside.

    It reads `data` and `rows` (trials × 36 × any), `tables` (rows × points), and `chosen`, `boundary` and
    `slot` (trials). Each trial fills row `slot` of `log_p` (any × points). The points come in whole `LANES`.
    """
    writer = _Writer(places, list(trial.after))
    writer.loop(_ONCE, [trial.log_p], ["log_p[result, np.uint64(first + lane)] = {0}"])
    updates = [f"{kept} = {{{k}}}" for k, kept in enumerate(writer.memories.values())]
    writer.loop(_EVERY_SEQUENCE, list(trial.after.values()), updates)
    recall = []
    for name, kept in writer.memories.items():
        # Numbers below the normal floats slow some processors a hundredfold, so each block begins without them.
        carried = f"0.0 if abs({kept}) < vector_math.SMALLEST else {kept}"
        memory = trial.memories[name]
        recall.append(f"{kept} = {float(memory.start)!r} if boundary[trial] >= {memory.cleared_by} else {carried}")
    return _FRAME.format(
        declare=_indented(writer.declarations, 1), recall=_indented(recall, 6), trial=_indented(writer.lines, 3)
    )


def _indented(lines: Sequence[str], depth: int) -> str:
    return "\n".join("    " * depth + line for line in lines)


_compiling = threading.Lock()


def compiled(source: str) -> Callable[..., None]:
    """Participants on like designs give the same source, so a process compiles a model once."""
    with _compiling:
        return _compile(source)


@functools.lru_cache(64)
def _compile(source: str) -> Callable[..., None]:
    names: dict[str, Any] = {"np": np, "math": math, "vector_math": vector_math, "inf": np.inf, "nan": np.nan}
    names |= {
        "carray": numba.carray,
        "on_stack": on_stack,
        "LANES": LANES,
        "CACHE_LINE": CACHE_LINE,
        "SEQUENCES": len(OPTIONS),
    }
    exec(source, names)  # it holds numbers and the names above, and none of a user's text
    return numba.njit(names["kernel"], nogil=True, fastmath={"contract"}, error_model="numpy")
