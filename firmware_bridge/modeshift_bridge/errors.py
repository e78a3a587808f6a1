"""The root of every error that the three packages raise on purpose."""


class ModeshiftError(ValueError):
    """A fault the user can put right. Its message is one line that names the cause."""
