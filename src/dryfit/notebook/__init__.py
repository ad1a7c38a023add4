"""The IPython extension: `%load_ext dryfit`, then `%%dryfit`."""

from dryfit.notebook.magic import load_ipython_extension, unload_ipython_extension

__all__ = ["load_ipython_extension", "unload_ipython_extension"]
