"""CLU: its metrics. The rest of it writes logs and checkpoints."""

EXCEPTIONS = ("TypeError", "ValueError")
INERT = (
    "clu.metric_writers", "clu.periodic_actions", "clu.platform", "clu.checkpoint", "clu.profiler",
    "clu.parameter_overview", "clu.asynclib",
)  # fmt: skip
