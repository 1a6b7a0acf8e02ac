"""Everything that is wrong with the input, gathered so that it is reported at once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ynat.errors import YnatError

ROWS_SHOWN, PROBLEMS_SHOWN_A_COLUMN = 12, 25


class DataError(YnatError):
    """One or more problems in the data, one a line."""


@dataclass
class Problems:
    found: dict[tuple[str, str], list[str]] = field(default_factory=dict)

    def add(self, file: str, message: str, rows: Iterable[int] = (), column: str = "") -> None:
        numbers, place = sorted(rows), [file]
        if numbers:
            more = f" and {len(numbers) - ROWS_SHOWN:,} more" if len(numbers) > ROWS_SHOWN else ""
            place.append(f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:ROWS_SHOWN]))}{more}")
        if column:
            place.append(f"column {column}")
        self.found.setdefault((file, column), []).append(f"{', '.join(place)}: {message}")

    def raise_any(self) -> None:
        lines, count = [], sum(map(len, self.found.values()))
        for (file, column), messages in self.found.items():
            lines += messages[:PROBLEMS_SHOWN_A_COLUMN]
            if (hidden := len(messages) - PROBLEMS_SHOWN_A_COLUMN) > 0:
                lines.append(f"{file}, column {column}: {hidden:,} more problems like these.")
        if lines:
            raise DataError("\n- ".join([f"{count:,} problem{'s' * (count > 1)} in the data:", *lines]))


def quoted(text: object) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= 40 else shown[:37] + "...")
