import pytest


def described(pipeline):
    rows = [line.split() for line in pipeline.run("topics").stdout.splitlines()[1:]]
    return {name.partition(".")[2]: rest for name, *rest in rows}


def test_missing_topics_are_created_once_and_follow_those_that_exist(pipeline):
    assert "statusflow topics" in pipeline.run("topics", "--check", check=False).stderr
    pipeline.create("facts", partitions=3)

    first = described(pipeline)

    assert first["facts.3"] == ["3", "1", "delete", "ok"]
    assert first["changelog.3"] == first["current"] == ["3", "1", "compact", "created"]
    assert {state for *_, state in described(pipeline).values()} == {"ok"}


@pytest.mark.parametrize(
    ("existing", "flags", "remedy"),
    [
        ({"current": (8, "delete")}, (), "--add-config cleanup.policy=compact"),
        ({"changelog": (8, "compact,delete")}, (), "--add-config cleanup.policy=compact"),
        ({"changes": (8, "compact")}, (), "--add-config cleanup.policy=delete"),
        ({"facts": (4, "delete"), "changelog": (8, "compact")}, (), "statusflow repartition --partitions 8"),
        ({"facts": (4, "delete")}, ("--partitions", 8), "statusflow repartition --partitions 8"),
        ({}, ("--replication", 3), "cannot create"),
        ({}, ("--input", "no-such-topic"), "Create it, or check --input"),
    ],
)
def test_a_worker_refuses_wrong_topics_with_the_remedy(pipeline, existing, flags, remedy):
    for name, (partitions, policy) in existing.items():
        pipeline.create(name, partitions, cleanup_policy=policy)

    done = pipeline.run("run", "--port", 0, *flags, check=False)

    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert remedy in done.stderr
