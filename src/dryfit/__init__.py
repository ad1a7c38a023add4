"""dryfit finds tensor shapes that will not fit, without running the program."""

__version__ = "0.1.0"
