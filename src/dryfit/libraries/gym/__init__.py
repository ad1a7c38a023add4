"""Gym and Gymnasium: the shapes of their best-known environments."""

INERT = tuple(f"{root}.{name}" for root in ("gym", "gymnasium") for name in ("logger", "register"))
