"""Digests tell which field changed. With a key they tell nothing else, and so can cover credentials."""

from statusflow.kinds.template_digests import changes_between, digests_in
from statusflow.model.wire import Cause, SpecChange


def digests(token, key=b""):
    container = {"name": "app", "image": "app:1", "env": [{"name": "HF_TOKEN", "value": token}]}
    return digests_in({"template": {"spec": {"containers": [container]}}}, key)


def changed(old, new):
    return [change.field for change in changes_between(old, new)]


def test_without_a_key_a_credential_does_not_enter_the_digest():
    assert digests("first-secret-1") == digests("other-secret-2")


def test_with_a_key_a_new_credential_is_a_change():
    assert changed(digests("first-secret-1", b"a"), digests("other-secret-2", b"a")) == ["env HF_TOKEN"]


def test_digests_of_different_keys_differ_and_are_not_compared():
    path = "template.spec.containers[app]"
    one, other = digests("same-secret-1", b"a"), digests("same-secret-1", b"b")
    assert one[path] != other[path]
    assert changed(one, other) == changed(one, digests("same-secret-1")) == []


def test_a_cause_with_a_change_can_be_kept_in_a_set():
    change = SpecChange(time="2026-03-02T09:00:00Z", generation=2, changes=changes_between({}, digests("x")))
    assert len({Cause("Pod", "p", "Error", "", change=change) for _ in range(2)}) == 1
