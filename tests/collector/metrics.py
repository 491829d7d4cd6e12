"""A running collector's metrics."""

from prometheus_client.parser import text_string_to_metric_families

from tests.support.programs import http_get


def samples(process, name):
    families = text_string_to_metric_families(http_get(f"{process.url}/metrics")[1])
    return [sample for family in families for sample in family.samples if sample.name == f"statusflow_collector_{name}"]
