"""The exceptions that pipescript raises, and those that your functions can raise to steer it."""


class Error(Exception):
    """A failure. ``str(error)`` is the whole report, with the script underlined and the place in the input."""

    message: str = ""
    """The first line of the report."""
    hint: str | None = None
    """What to do about it."""
    fragment: str | None = None
    """The part of the script that is underlined."""


class ScriptError(Error):
    """The script is wrong, or the way it was called."""


class DataError(Error):
    """A datapoint is wrong, or the bytes that should have held one."""


class FileError(Error, OSError):
    """A file, a pipe or the network failed."""


class SkipItem(Exception):
    """Raised by a node, or by a transform that is declared a filter, to drop the item at hand."""


class StopPipeline(Exception):
    """Raised by a node to end its pipeline."""
