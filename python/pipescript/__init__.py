"""jq for time series: a pipe language for timestamped datapoints."""

from pipescript._native import Plot, Result, Script, __version__
from pipescript.errors import DataError, Error, FileError, ScriptError, SkipItem, StopPipeline
from pipescript.pipelines import Datahandler, Project, Report, run_pipeline, run_system
from pipescript.registry import Registry
from pipescript.registry import default as _default

run = _default.run
compile = _default.compile
define = _default.define
load = _default.load
transform = _default.transform

__all__ = [
    "DataError",
    "Datahandler",
    "Error",
    "FileError",
    "Plot",
    "Project",
    "Registry",
    "Report",
    "Result",
    "Script",
    "ScriptError",
    "SkipItem",
    "StopPipeline",
    "__version__",
    "compile",
    "define",
    "load",
    "run",
    "run_pipeline",
    "run_system",
    "transform",
]
