"""Each filter, on records and on keys."""

import pytest

from statusflow.view.filters import NOT_DELETED, Filter, NameFilter
from tests.view.support import by_key, key_of, model_of, names, record

CAUSE = {"kind": "Pod", "name": "broken-7", "reason": "ErrImagePull", "message": "Größe: no such tag"}
FLEET = by_key(
    record("old", health="Degraded", stuck=True),
    record("broken", health="Degraded", flapping=True, causes=[CAUSE]),
    record("api", cluster="arn:aws:eks/eu 1", namespace="search"),
    record("fine", labels={"team": "nlp"}),
    record("node", group="", kind="Node", namespace="", status="Ready"),
    record("gone", health="Deleted", status="Deleted"),
)
ROOTS = model_of(FLEET).roots()


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (Filter(), "old broken api fine node gone"),
        (Filter(cluster=["arn:aws:eks/eu 1"]), "api"),
        (Filter(group=[""]), "node"),
        (Filter(kind=["nodes"]), "node"),
        (Filter(kind=["deploy.apps", "no-such"]), "old broken api fine gone"),
        (Filter(kind=["deployments.batch"]), ""),
        (Filter(namespace=["search", ""]), "api node"),
        (Filter(name=["fine", "api"], namespace=["ml"]), "fine"),
        (Filter(uid=["uid-gone"]), "gone"),
        (Filter(health=["Deleted", "Degraded"]), "old broken gone"),
        (Filter(status=["Ready"]), "node"),
        (Filter(label=["team=nlp", "team=ops"]), "fine"),
        (Filter(stuck=True), "old"),
        (Filter(stuck=False, health=["Degraded"]), "broken"),
        (Filter(flapping=True), "broken"),
        (Filter(q="BROKEN-7 größe"), "broken"),
        (Filter(q="broken-7 nlp"), ""),
        (NameFilter(name_or_uid="api"), "api"),
        (NameFilter(name_or_uid="uid-api"), "api"),
        (NameFilter(name_or_uid="api", namespace=["ml"]), ""),
    ],
)
def test_a_filter_selects_in_order_and_skips_no_key_that_fits(wanted, expected):
    assert names(wanted.select(ROOTS)) == expected.split()
    skipping = model_of({key: record for key, record in FLEET.items() if wanted.may_fit(key)})
    assert names(wanted.select(skipping.roots())) == expected.split()


def test_a_default_health_gives_way_to_the_filters_own():
    assert names(Filter(name=["gone"]).select(ROOTS, NOT_DELETED)) == []
    assert names(Filter(health=["Deleted"]).select(ROOTS, NOT_DELETED)) == ["gone"]


@pytest.mark.parametrize(
    "wanted",
    [Filter(cluster=["eu"]), Filter(kind=["pod"]), Filter(namespace=["search"]), NameFilter(name_or_uid="api")],
)
def test_a_key_that_cannot_fit_is_skipped(wanted):
    assert not wanted.may_fit(key_of(record()))


def test_a_key_without_the_name_is_not_skipped_for_its_name():
    assert NameFilter(name_or_uid="chat").may_fit("default/cloudpods/llm//id-1/id-1")


def test_a_foreign_key_fits_no_kind():
    assert not NameFilter(name_or_uid="web", kind=["deploy"]).may_fit("junk")
