"""The throughput chart in the docs."""

import statistics
from pathlib import Path

import matplotlib.pyplot as plt

_LABELS = {
    "faust": "Plain Faust",
    "quix": "Quix Streams",
    "statusflow": "statusflow",
    "engine alone": "The engine, no broker",
}


def draw(rates: dict[str, list[float]], path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "statusflow", "font.size": 11})
    figure, axes = plt.subplots(figsize=(7.5, 2.4), layout="constrained")
    for row, name in enumerate(_LABELS):
        median, low, high = statistics.median(rates[name]), min(rates[name]), max(rates[name])
        colour = "#1f6feb" if name == "statusflow" else "#d0d7de" if name == "engine alone" else "#8c959f"
        axes.barh(row, median, color=colour, xerr=[[median - low], [high - median]], error_kw={"linewidth": 1})
        axes.annotate(f"{median:,.0f}", (high, row), xytext=(6, 0), textcoords="offset points", va="center")
    axes.set_yticks(range(len(_LABELS)), _LABELS.values())
    axes.set_xlabel("Events per CPU second: median, lowest and highest")
    axes.margins(x=0.14)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
