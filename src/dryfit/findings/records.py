"""The report of a check. Every output format is drawn from these records."""

from __future__ import annotations

from dataclasses import dataclass

ERROR = "error"
WARNING = "warning"

# The roles of a related place.
ORIGIN = "origin"
CALL = "call"
SURFACES = "surfaces"

MOST_RELATED = 6
# What is said of a place that only a fix points to.
CURED_HERE = "an edit here cures it"


@dataclass(frozen=True)
class Related:
    """A place that explains a finding."""

    role: str
    message: str
    path: str
    cell: int | None
    line: int


@dataclass(frozen=True)
class Edit:
    """`text` takes the place of a span, whose end is exclusive."""

    path: str
    cell: int | None
    line: int
    column: int
    end_line: int
    end_column: int
    text: str


@dataclass(frozen=True)
class Fix:
    """Edits that passed re-analysis. A `safe` fix changes neither the model nor the data's layout."""

    title: str
    safe: bool
    edits: tuple[Edit, ...]


@dataclass(frozen=True)
class Finding:
    """`label` gives the operands' shapes, `notes` explain, and `advice` says what to do.

    `fixes` are alternatives, the likeliest first.
    """

    rule: str
    severity: str
    message: str
    path: str
    cell: int | None
    line: int
    column: int
    end_line: int
    end_column: int
    related: tuple[Related, ...] = ()
    assumptions: tuple[str, ...] = ()
    label: str = ""
    notes: tuple[str, ...] = ()
    advice: str = ""
    source_line: str = ""
    fixes: tuple[Fix, ...] = ()


@dataclass(frozen=True)
class FileReport:
    """How much of one file was checked. `unknown` holds the calls not followed, as (name, line)."""

    path: str
    status: str
    reason: str = ""
    operations: int = 0
    checked: int = 0
    unknown: tuple[tuple[str, int], ...] = ()
    notes: tuple[str, ...] = ()
    frameworks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...]
    files: tuple[FileReport, ...]
    # How many findings the baseline hid.
    baselined: int = 0
