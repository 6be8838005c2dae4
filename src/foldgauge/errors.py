"""The exceptions that foldgauge raises on purpose."""


class InputError(ValueError):
    """A file, option or array cannot be used. The message names the place and the cause."""


class UndefinedError(ValueError):
    """A measure has no value for this model. In a table the cell is empty and the message is in `note`."""
