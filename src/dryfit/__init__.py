"""dryfit finds tensor shapes that will not fit, without running the program."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dryfit.api import check
    from dryfit.findings.records import Edit, FileReport, Finding, Fix, Related, Report
    from dryfit.notebook import load_ipython_extension, unload_ipython_extension
    from dryfit.project.errors import UsageError

__version__ = "0.1.0"
__all__ = [
    "Edit",
    "FileReport",
    "Finding",
    "Fix",
    "Related",
    "Report",
    "UsageError",
    "check",
    "load_ipython_extension",
    "unload_ipython_extension",
]

_HOMES = {
    "check": "api",
    "load_ipython_extension": "notebook",
    "unload_ipython_extension": "notebook",
    "UsageError": "project.errors",
}


def __getattr__(name: str) -> object:
    """Names load on first use, so that the kit and `dryfit --version` do not pay for the checker."""
    if name not in __all__:
        raise AttributeError(f"module 'dryfit' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"dryfit.{_HOMES.get(name, 'findings.records')}"), name)
