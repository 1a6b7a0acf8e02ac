"""Numbers as people in different countries write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

_OTHER = {".": ",", ",": "."}
_SPACES = " '’\u00a0\u202f"
_EITHER = r"[-+−]?[1-9]\d{0,2}[.,]\d{3}"  # 1.234 has a decimal mark or a thousands mark
_SHOWS = {
    m: re.compile(rf"^(?!{_EITHER}$)[-+−]?[\d{o}{_SPACES}]*[{m}]\d+(e[-+]?\d+)?$", re.M) for m, o in _OTHER.items()
}
_GROUPED = {m: re.compile(rf"[-+−]?[1-9]\d{{0,2}}([{o}{_SPACES}]\d{{3}})+([{m}]\d*)?") for m, o in _OTHER.items()}
_TO_PLAIN = str.maketrans(",−–", ".--")


@dataclass(frozen=True)
class Notation:
    """A file's decimal mark. Unless it `is_certain`, the other mark is not trusted to set off thousands."""

    decimal: str = "."
    is_certain: bool = False

    @classmethod
    def of(cls, texts: Iterable[str], separator: str) -> "Notation":
        """Decided once for a text file, from its separator and from cells such as 0,812 that allow one reading."""
        cells = "\n".join(texts)
        shown = [mark for mark, pattern in _SHOWS.items() if mark in cells and pattern.search(cells)]
        usual = {",": ".", ";": ","}.get(separator)
        if len(shown) == 1:
            return cls(shown[0], is_certain=usual in (None, shown[0]))
        return cls(usual or ".")

    def sets_off_thousands(self, text: str) -> bool:
        """Whether it does in this notation, though in the other it would be a decimal."""
        return _OTHER[self.decimal] in text and bool(re.fullmatch(_EITHER, text))

    def read(self, texts: Iterable[str]) -> np.ndarray:
        """NaN for what is no number.

        >>> Notation(",").read(["2.261,7", "0,812", "−3", "two"]).tolist()
        [2261.7, 0.812, -3.0, nan]
        """
        grouped, without_groups = _GROUPED[self.decimal], str.maketrans("", "", _OTHER[self.decimal] + _SPACES)
        plain = [(t.translate(without_groups) if grouped.fullmatch(t) else t).translate(_TO_PLAIN) for t in texts]
        values = pd.to_numeric(np.array(plain, object), errors="coerce").astype(float)
        return np.where(np.isfinite(values), values, np.nan)
