"""What a check can be told."""

from __future__ import annotations

from typing import NamedTuple


class Settings(NamedTuple):
    targets: tuple[str, ...] = ()
    devices: int | None = None
    no_data: bool = False
    script_arguments: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def reports(self, rule: str) -> bool:
        return rule not in self.ignore and (not self.select or rule in self.select)
