"""The nodes of `python_pipe`: plain functions, which know nothing of pipescript."""

from statistics import fmean
from typing import Any

Signal = dict[str, Any]


def raised(signal: Signal, offset: float) -> Signal:
    return {**signal, "signal": [sample + offset for sample in signal["signal"]]}


def unchanged(signal: Signal) -> Signal:
    return signal


def maximum(signal: Signal) -> float:
    return float(max(signal["signal"]))


def mean(signal: Signal) -> float:
    return fmean(signal["signal"])


def row(signal: Signal, maximum: float, mean: float) -> dict[str, Any]:
    return {"id": signal["id"], "maximum": maximum, "mean": mean}
