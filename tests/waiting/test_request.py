"""`wait` takes its targets as kubectl does, and refuses what could pass for the wrong reason."""

import asyncio

import pytest

import statusflow
from statusflow.errors import UsageError
from statusflow.waiting import request
from tests.support.programs import statusflow as run


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("deploy web", ["deploy ml web"]),
        ("deploy web api web", ["deploy ml web", "deploy ml api"]),
        ("deploy/web job/ci/migrate deploy/ml/web", ["deploy ml web", "job ci migrate"]),
    ],
)
def test_names(words, expected):
    named = request.parse(words.split(), namespace="ml").named
    assert [f"{one.kind} {one.namespace} {one.name}" for one in named] == expected


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ([], {}, "KIND/NAME"),
        ("deploy", {}, "KIND/NAME"),
        (["deploy/web", "api"], {}, "KIND/NAME"),
        (["deploy/web", "deploy/api-*"], {}, "without"),
        ([], {"selector": " "}, "would match everything"),
        ([], {"selector": "a=b=c"}, "cannot read"),
        ([], {"selector": "a=b", "namespace": "dev-*"}, "without"),
        ("deploy/web", {"selector": "a=b"}, "not with names"),
        ([], {"selector": "a=b", "appear": "1m"}, "last match"),
        ([], {"selector": "a=b", "generation": 0}, "the cluster tells each generation"),
        ([], {"selector": "a=b"}, "records hold only some labels"),
        ([], {"selector": "a=b", "skip": "job/ml/migrate"}, "KIND or KIND/NAME"),
        ("deploy/web,deploy/api", {}, "no commas"),
        ("deploy/web", {"skip": "job"}, "--skip is for"),
        ("deploy/web", {"all_namespaces": True}, "is for a --selector"),
        (["deploy/web", "deploy/api"], {"generation": 2}, "that of one root"),
        ("deploy/web", {"soak": "20m"}, "includes the soak"),
    ],
    ids=str,
)
def test_a_wrong_call(target, options, message):
    with pytest.raises(UsageError, match=message):
        asyncio.run(statusflow.wait(target, **options))


@pytest.mark.process
def test_a_second_selector_is_refused_and_not_dropped():
    done = run("wait", "--direct", "-l", "tier=web", "-l", "tier=api", check=False)
    assert (done.returncode, "give one --selector" in done.stderr) == (2, True)
