"""Adapters and helpers that several libraries share. Nothing here registers a name."""
