"""What the manual says of rules and reasons is true."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support.programs import ROOT, environment

SENT_FIELDS = """
from statusflow.engine.route.intake import Rules
from statusflow.engine.route.trimming import trimmed
from statusflow.ingest.envelopes.decode import decode
from tests.support.objects import event
import json

def test_the_collector_sends_what_the_rule_reads():
    for kind, spec in (("Pod", {"subdomain": "peers"}), ("Service", {"clusterIP": "10.0.0.7"})):
        (item,) = decode(json.dumps(event("v1", kind, "x", spec=spec | {"unread": 1})).encode())
        assert json.loads(trimmed(item, Rules()))["object"]["spec"] == spec
"""


@pytest.mark.process
def test_the_rule_in_the_manual_needs_only_its_one_file(tmp_path):
    section = (ROOT / "docs/contribute/new-rule.md").read_text()
    rule, cases = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    shutil.copytree(ROOT / "streams" / "statusflow", tmp_path / "statusflow")
    (tmp_path / "statusflow" / "diagnosis" / "rules" / "subdomains.py").write_text(rule)
    (tmp_path / "test_subdomains.py").write_text(cases + SENT_FIELDS)

    env = environment({"PYTHONPATH": f"{tmp_path}:{ROOT}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "5 passed" in done.stdout, done.stdout
