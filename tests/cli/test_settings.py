import pytest

from statusflow.errors import UsageError
from statusflow.settings import load, misspelt_variables


@pytest.fixture
def config(tmp_path):
    def write(text, encoding="utf-8"):
        (path := tmp_path / "statusflow.toml").write_bytes(text.encode(encoding))
        return path

    return write


def test_flags_then_variables_then_the_file(config, monkeypatch):
    monkeypatch.setenv("STATUSFLOW_CONFIG", str(config('prefix = "file"\ncluster = "file"\nstuck-after = "1h30m"')))
    monkeypatch.setenv("STATUSFLOW_PREFIX", "variable")
    monkeypatch.setenv("STATUSFLOW_CLUSTER", "variable")

    settings = load(prefix="flag", cluster=None)

    assert (settings.prefix, settings.cluster, settings.stuck_after) == ("flag", "variable", 5400)


def test_lists_and_tables_read_the_same_from_each_source(config, monkeypatch):
    from_file = load(config('bootstrap_servers = ["a:1", "b:2"]\n[stuck_after_by_kind]\nJob = "2h"\nPod = 0'))
    from_flags = load(bootstrap_servers=["a:1,b:2"], stuck_after_by_kind=["Job=2h", "Pod=0"])
    monkeypatch.setenv("STATUSFLOW_BOOTSTRAP_SERVERS", "a:1, b:2")
    monkeypatch.setenv("STATUSFLOW_STUCK_AFTER_BY_KIND", "Job=7200,Pod=0")

    assert from_file.model_dump() == from_flags.model_dump() == load().model_dump()
    assert from_file.policy().stuck_limit("batch", "Job") == 7200


def test_the_variables_that_kubernetes_sets_for_a_service_named_statusflow_are_no_settings(monkeypatch):
    monkeypatch.setenv("STATUSFLOW_PORT", "tcp://10.0.0.1:6066")
    monkeypatch.setenv("STATUSFLOW_SERVICE_HOST", "10.0.0.1")
    monkeypatch.setenv("STATUSFLOW_STUCK_AFTR", "1")
    assert load().port is None
    assert misspelt_variables() == {"STATUSFLOW_STUCK_AFTR": "STATUSFLOW_STUCK_AFTER"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(config, encoding):
    assert load(config('cluster = "zürich"\r\n', encoding)).cluster == "zürich"


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("prefx = 'a'", "prefx: no such setting"),
        ("retention = 'long'", "retention: write seconds"),
        ("turn_interval = 150", "at most 5s. A number with no unit is seconds"),
        ("prefix = 'a b'", "prefix"),
        ("bootstrap_servers = 'kafka://a:1'", "host:port"),
        ("prefix = ", "not a TOML file"),
        ("sasl_password = ['hunter2']", "sasl_password"),
        ("security_protocol = 'sasl_ssl'", "SASL needs"),
        ("sasl_username = 'me'\nsasl_password = 'hunter2'", "needs --security-protocol"),
    ],
)
def test_a_mistake_is_named_and_no_value_is_quoted(config, text, mention):
    with pytest.raises(UsageError, match=mention) as raised:
        load(config(text))
    assert "hunter2" not in str(raised.value)


def test_a_bad_value_is_reported_under_the_flag_that_was_typed():
    with pytest.raises(UsageError, match=r"^--input: "):
        load(inputs=["no topic"])
