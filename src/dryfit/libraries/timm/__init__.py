"""timm: what its classifiers take and give."""

EXCEPTIONS = ("RuntimeError",)
INERT = ("timm.__version__", "timm.list_", "timm.optim", "timm.scheduler", "timm.utils")
