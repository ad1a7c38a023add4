"""The ways to run the checker: the command, the function, notebooks, editors and hooks."""
