"""The cells that a session has run, in order, and how far each got."""

from __future__ import annotations

import re
import traceback
from typing import Any, NamedTuple

# These run their body as a cell of its own, which is then recorded.
_WRAPPING = re.compile(r"\s*%%(?:dryfit|capture)\b")
SOMEWHERE = 0


class Cell(NamedTuple):
    """`number` is its `In [n]`. `failed` is the line at which it raised, or `SOMEWHERE`."""

    number: int
    text: str
    failed: int | None = None


class History:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        # IPython 9 remembers which cells raised.
        failures = getattr(shell.history_manager, "exceptions", {})
        self.cells = [
            Cell(number, text, SOMEWHERE if number in failures else None)
            for number, text in enumerate(self._inputs(), 1)
        ]

    def _inputs(self) -> list[str]:
        return list(self.shell.history_manager.input_hist_raw[1:])

    def number(self) -> int:
        """That of the cell that is running."""
        return len(self._inputs()) or len(self.cells) + 1

    def record(self, result: Any) -> None:
        """What IPython calls after each cell."""
        if result is None or result.error_before_exec or _WRAPPING.match(result.info.raw_cell):
            return
        text, number = result.info.raw_cell, self.number()
        if result.info.store_history:
            # The cell that loaded the extension is there already.
            self.cells = [cell for cell in self.cells if cell.number != number]
        elif any(map(_WRAPPING.match, self._inputs()[-1:])):
            text = "\n" + text
        error = result.error_in_exec
        self.cells.append(Cell(number, text, None if error is None else self._line_of(error, text)))

    def _line_of(self, error: BaseException, text: str) -> int:
        for frame, line in traceback.walk_tb(error.__traceback__):
            if frame.f_globals is self.shell.user_global_ns and not text.lstrip().startswith("%%"):
                # IPython drops a cell's leading blank lines.
                return line + text[: len(text) - len(text.lstrip())].count("\n")
        return SOMEWHERE
