"""Credentials, the catalog, TLS, and tokens that end."""

import socket
import ssl
import subprocess

import pytest

from statusflow.errors import UsageError
from tests.support.cloudpods import PASSWORD, SECRET_KEY
from tests.support.programs import need

LOGIN = "/v3/auth/tokens"


@pytest.fixture
def variables(monkeypatch):
    def set_all(**values):
        for name, value in values.items():
            monkeypatch.setenv(name, str(value))

    return set_all


@pytest.mark.parametrize(
    "given",
    [
        {"OS_PASSWORD": f"{PASSWORD}\r\n", "OS_USERNAME": "reader\n", "OS_DOMAIN_NAME": "Default"},
        {"OS_ACCESS_KEY": "key-1", "OS_SECRET_KEY": SECRET_KEY, "OS_PASSWORD": "unused", "OS_PROJECT_NAME": ""},
        {"OS_AUTH_TOKEN": "given", "OS_ACCESS_KEY": "unused", "OS_PASSWORD": "unused"},
    ],
)
def test_each_kind_of_credential_logs_in_once(cloudpods, read, variables, given):
    cloudpods.tokens["given"] = float("inf")
    variables(**given)
    read().hears("ADDED", "qwen").reads_again()
    assert cloudpods.logins == 1


@pytest.mark.parametrize(
    ("given", "options", "said"),
    [
        ({"OS_AUTH_URL": ""}, {}, "needs OS_AUTH_URL"),
        ({"OS_AUTH_URL": "https://127.0.0.1/v2.0"}, {}, "needs OS_AUTH_URL"),
        ({"OS_AUTH_URL": "https://me:horse@127.0.0.1/v3"}, {}, "hold no user name"),
        ({"OS_PASSWORD": ""}, {}, "needs OS_USERNAME and OS_PASSWORD"),
        ({"OS_ACCESS_KEY": "key-1"}, {}, "needs OS_SECRET_KEY"),
        ({"OS_PROJECT_NAME": ""}, {}, "needs OS_PROJECT_NAME"),
        ({"OS_ENDPOINT_TYPE": "apigateway"}, {}, "must be internalURL"),
        ({"YUNION_CERT_FILE": __file__}, {}, "not a PEM certificate"),
        ({}, {"cloudpods_ca_file": __file__}, "cannot be read as a PEM certificate"),
        ({}, {"namespaces": "ml"}, "do not apply to --cloudpods"),
    ],
)
def test_a_mistake_is_named_before_any_request(cloudpods, read, variables, given, options, said):
    variables(**given)
    with pytest.raises(UsageError, match=said) as raised:
        read(**options)
    assert "horse" not in str(raised.value)
    assert not cloudpods.requests


def test_a_wrong_password_is_tried_only_once(cloudpods, read):
    cloudpods.password = "changed"
    reader = read()
    assert "OS_PASSWORD is wrong" in reader.fails()
    reader.wait_until(lambda: reader.errors("Credentials") > 3)
    assert cloudpods.logins == 1


def test_any_other_refusal_is_outlasted_and_quotes_no_secret(cloudpods, read, caplog):
    quoting = {"class": "UnauthorizedError", "details": f"cannot check {PASSWORD} now"}
    cloudpods.intercept = lambda path, query: (401, quoting)
    reader = read()
    assert reader.fails() == "default: Cloudpods refuses the login: HTTP 401: cannot check *** now"
    cloudpods.intercept = lambda path, query: None
    reader.hears("ADDED", "qwen")
    assert "horse" not in caplog.text


def test_a_redirect_is_not_followed(start_cloudpods, read):
    elsewhere, cloudpods = start_cloudpods(), start_cloudpods()
    cloudpods.intercept = lambda path, query: (307, {}, ("Location", elsewhere.urls["identity"] + path))
    assert "HTTP 307" in read().fails()
    assert not elsewhere.requests


@pytest.mark.parametrize("reply", [None, (401, {"class": "UnauthorizedError"})], ids=["403 as a guest", "401"])
def test_a_token_that_ends_between_two_pages_is_replaced_and_the_list_goes_on(cloudpods, read, reply):
    cloudpods.max_limit = 1
    cloudpods.add_llm("yi")

    def revoke(path, query):
        if path == "/llms" and "filter.0" in query and cloudpods.logins == 1:
            cloudpods.tokens.clear()
            return reply
        return None

    cloudpods.intercept = revoke
    reader = read().settled()
    assert (len(reader.events), cloudpods.logins, reader.states.errors) == (6, 2, {})


@pytest.mark.slow
def test_a_token_is_renewed_early_and_kept_if_that_fails(cloudpods, read, caplog):
    def prolong(path, query):
        cloudpods.tokens = dict.fromkeys(cloudpods.tokens, float("inf"))  # so no refusal can be the cause of a login
        return path == LOGIN and cloudpods.logins > 2 and (503, {})

    cloudpods.lifetime, cloudpods.intercept = 0.2, prolong
    reader = read().wait_until(lambda: "was not renewed" in caplog.text).reads_again()
    assert (cloudpods.logins, reader.states.errors) == (3, {})


@pytest.mark.slow
def test_the_region_the_zone_and_the_interface_choose_the_endpoint(start_cloudpods, read, variables):
    wrong, cloudpods = start_cloudpods(), start_cloudpods()
    for name, service in cloudpods.catalog.items():
        service["endpoints"] = [
            wrong.endpoint(name, region_id="east"),
            wrong.endpoint(name, region_id="east", interface="slave"),
            wrong.endpoint(name, region_id="west", interface="public"),
            (wrong if name == "llm" else cloudpods).endpoint(name, region_id="east", interface="public"),
        ]
    cloudpods.catalog["llm"]["endpoints"].append(cloudpods.endpoint("llm", region_id="east-b", interface="public"))
    assert "has the regions east, west. Choose one with OS_REGION_NAME" in read().fails()
    variables(OS_REGION_NAME="west")
    assert "compute_v2 has no internal endpoint in west, but only internal in east, public in" in read().fails()
    variables(OS_REGION_NAME="east", OS_ZONE_NAME="b", OS_ENDPOINT_TYPE="publicURL")
    read().hears("ADDED", "qwen")
    assert not wrong.requests


def test_an_installation_without_the_llm_service_is_named_as_such(cloudpods, read):
    del cloudpods.catalog["llm"]
    assert "has no service of the type llm" in read().fails()


@pytest.mark.slow
def test_a_service_is_read_at_its_next_address_if_one_is_down(cloudpods, read):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        down = cloudpods.endpoint("llm", url=f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        cloudpods.catalog["llm"]["endpoints"].insert(0, down)
        reader = read().hears("ADDED", "qwen").reads_again()
    assert reader.errors("Connection") == 1


@pytest.mark.process
def test_certificates_are_checked_unless_climcs_variable_says_otherwise(
    start_cloudpods, read, variables, tmp_path, caplog
):
    def certificate(name):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", tmp_path / f"{name}.key"]
        names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-out", tmp_path / name]
        subprocess.run([need("openssl"), "req", "-x509", *key, *names], check=True, capture_output=True)
        return tmp_path / name, tmp_path / f"{name}.key"

    server, client, tls = certificate("server"), certificate("client"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*server)
    tls.load_verify_locations(client[0])
    tls.verify_mode = ssl.CERT_REQUIRED
    cloudpods = start_cloudpods(tls)
    variables(YUNION_CERT_FILE=client[0], YUNION_KEY_FILE=client[1])
    assert "its certificate is not trusted" in read().fails()
    assert not cloudpods.requests
    read(cloudpods_ca_file=server[0]).hears("ADDED", "qwen")

    variables(YUNION_INSECURE="true")
    assert "its certificate is not trusted" in read(cloudpods_ca_file=client[0]).fails()
    assert "are not checked" not in caplog.text
    read().hears("ADDED", "qwen")
    assert "are not checked" in caplog.text

    (endpoint,) = cloudpods.catalog["llm"]["endpoints"]
    endpoint["url"] = endpoint["url"].replace("https", "http")
    assert "endpoint of llm has no TLS" in read().fails()
