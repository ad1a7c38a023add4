"""The error for what the user asked wrongly."""


class UsageError(ValueError):
    """A setting, an option or a baseline cannot be used. The message says why."""
