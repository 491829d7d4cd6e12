import csv

from statusflow.kinds.llm import rules
from tests.support.programs import DATA


def test_every_row_of_cloudpods_own_function():
    with (DATA / "cases" / "llm-truth-table.csv").open() as file:
        table = list(csv.DictReader(file))

    def ours(row):
        return rules.next_status(row["current"], rules.matching_rule(row["server"], row["container"])) or ""

    assert len(table) == 32 * 11 * 13
    assert [row for row in table if ours(row) != row["new_status"]] == []
