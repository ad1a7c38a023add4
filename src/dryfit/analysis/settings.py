"""What a check can be told."""

from __future__ import annotations

from typing import NamedTuple

# How many steps of re-analysis one program's fixes may cost: when they are only shown, and when applied.
QUICK_FIXES, THOROUGH_FIXES = 12_000, 300_000


class Settings(NamedTuple):
    targets: tuple[str, ...] = ()
    devices: int | None = None
    no_data: bool = False
    script_arguments: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    fix_steps: int = 0
    # The paths that were named. A module among them is also followed from the scripts outside them.
    named: tuple[str, ...] = ()

    def reports(self, rule: str) -> bool:
        return rule not in self.ignore and (not self.select or rule in self.select)
