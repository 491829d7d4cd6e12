"""What a record says is wrong with its top."""

import json

import pytest

from statusflow.incidents import grouping
from statusflow.records.filters import Filter
from statusflow.records.read_model import ReadModel
from tests.records.support import key_of, record


@pytest.mark.parametrize("health", ["Healthy", "Progressing"])
@pytest.mark.parametrize("fields", [{}, {"history": []}])
def test_a_flapping_top_is_an_incident_even_once_its_history_holds_no_fall(health, fields):
    model, flapping = ReadModel(), record(health=health, flapping=True) | fields
    model.apply_record(key_of(flapping), json.dumps(flapping).encode())

    [incident] = grouping.listed(model, Filter(), grouping.IncidentPolicy(60, 3600, "team"), now=0)
    assert (incident.value.title, incident.value.severity) == ("Deployment ml/web is flapping", "warning")
    [root] = incident.value.roots
    assert (root.status, root.reason, root.causes) == ("Degraded", "Flapping", [])
