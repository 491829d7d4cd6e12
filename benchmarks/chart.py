"""The throughput chart in the docs."""

import statistics
from pathlib import Path

import matplotlib.pyplot as plt

_LABELS = {
    "faust": "Plain Faust",
    "quix": "Quix Streams",
    "statusflow": "statusflow",
    "kafka streams": "Kafka Streams (far less logic)",
}


def draw(rates: dict[str, list[float]], path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "statusflow", "font.size": 11})
    figure, axes = plt.subplots(figsize=(7.5, 2.8), layout="constrained")
    labels = {name: label for name, label in _LABELS.items() if name in rates}
    for row, name in enumerate(labels):
        median, low, high = statistics.median(rates[name]), min(rates[name]), max(rates[name])
        colour = "#1f6feb" if name == "statusflow" else "#8c959f"
        axes.barh(row, median, color=colour, xerr=[[median - low], [high - median]], error_kw={"linewidth": 1})
        axes.annotate(f"{median:,.0f}", (high, row), xytext=(6, 0), textcoords="offset points", va="center")
    axes.set_yticks(range(len(labels)), labels.values())
    axes.set_xlabel("Events per CPU second: median, lowest and highest")
    axes.margins(x=0.14)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
