"""Writes dashboards/*.json. From the project's root: .venv/bin/python -m deploy.grafana.generate"""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana import fleet, pipeline

FOLDER = Path(__file__).parent / "dashboards"


def files():
    """The text of each dashboard, by its file's name."""
    return {"fleet.json": _text(fleet.dashboard()), "pipeline.json": _text(pipeline.dashboard())}


def _text(builder):
    dashboard = json.loads(JSONEncoder().encode(builder.build()))
    # Links to a panel name its id, and the SDK gives none.
    for number, panel in enumerate(dashboard["panels"], 1):
        panel["id"] = number
    # To every variable it gives the same one.
    for variable in dashboard["templating"]["list"]:
        del variable["id"]
    return json.dumps(dashboard, indent=2, sort_keys=True) + "\n"


if __name__ == "__main__":
    for name, text in files().items():
        (FOLDER / name).write_text(text)
