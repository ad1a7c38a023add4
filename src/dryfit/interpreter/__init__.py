"""Python's semantics over abstract values. Nothing here names a framework."""

from dryfit.interpreter.machine import Machine

__all__ = ["Machine"]
