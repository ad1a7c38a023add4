"""What a restore did, or why it was refused."""

from __future__ import annotations

from dataclasses import dataclass, field

_MOST_SHOWN = 12


@dataclass(repr=False)
class Report:
    """`loaded`, `missing` and `mismatched` name the model's weights; the others, stored tensors.

    `ignored` are optimizer slots and counters. `sources` tells which tensor each loaded weight
    took, and `reasons` what is wrong with each missing or mismatched one.
    """

    path: str
    loaded: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    mismatched: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        total = len(self.loaded) + len(self.missing) + len(self.mismatched)
        pairs = [f"{name} <- {source}" for name, source in self.sources.items()]
        heading = f"Loaded {len(self.loaded)} of {total} weights from {self.path}"
        return "\n".join([heading, *_section("loaded", pairs, _MOST_SHOWN), *self.details()])

    def details(self) -> list[str]:
        """Every problem, and what was left in the file."""
        return [
            *_section("missing", [f"{name}: {self.reasons[name]}" for name in self.missing]),
            *_section("mismatched", [f"{name}: {self.reasons[name]}" for name in self.mismatched]),
            *_section("unused", self.unused, _MOST_SHOWN),
            *_section("ignored as training state", self.ignored, 2),
            *[f"  note: {note}" for note in self.notes],
        ]


class RestoreError(ValueError):
    """The weights do not fit the file, and none was changed. `report` has the particulars."""

    report: Report


def refusal(report: Report, model_name: str) -> RestoreError:
    lines = [
        f"cannot restore '{model_name}' from {report.path}; the model is unchanged",
        *report.details(),
        'Pass rename={"name in the file": "name in the model"} to pair names,'
        " or strict=False to load what fits.",
    ]
    error = RestoreError("\n".join(lines))
    error.report = report
    return error


def _section(title: str, lines: list[str], most: int | None = None) -> list[str]:
    if not lines:
        return []
    shown = lines[:most]
    if len(shown) < len(lines):
        shown.append(f"and {len(lines) - len(shown)} more")
    return [f"  {title} ({len(lines)}):", *[f"    {line}" for line in shown]]
