"""jq for time series: a pipe language for timestamped datapoints."""

from pipescript._native import __version__
from pipescript.errors import DataError, Error, FileError, ScriptError, SkipItem, StopPipeline

__all__ = [
    "DataError",
    "Error",
    "FileError",
    "ScriptError",
    "SkipItem",
    "StopPipeline",
    "__version__",
]
