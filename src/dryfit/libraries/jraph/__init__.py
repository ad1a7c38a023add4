"""jraph: batches of graphs, and the networks that pass messages along their edges."""

EXCEPTIONS = ("TypeError", "ValueError", "RuntimeError")
