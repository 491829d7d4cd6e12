"""Credentials in free text are masked, and nothing else is touched. All credentials here are made up."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statusflow.ingest.masking.patterns import mask
from statusflow.ingest.masking.redaction import redacted

# Put together here, so that no scanner takes this file for a leak.
BODY = "Zq7Rt2Lm9Xw4Kd8Vb1Nc6Hs3Jf5Gp0Ya"
JWT = ".".join(base64.urlsafe_b64encode(part).decode().strip("=") for part in (b'{"alg":"RS256"}', b'{"a":1}', b"sig!"))
KEY = "PRIVATE KEY-----"
DIGEST = "sha256:" + "9f86d081884c7d65" * 4


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("could not connect to postgresql://app:{}@db:5432/app", "hunter2"),
        ("could not connect to postgresql://app:{}@db:5432/app", "p@ss/w:rd#1?"),
        ("dial redis://:{}@cache:6379: refused", "123456"),
        ('Get "https://deploy:{}@git.example.com/a.git": EOF', "s3cr3t"),
        ("git clone https://{}@git.example.com/a.git", "0123456789abcdef0123"),
        ("dial app:{}@tcp(db:3306)/app", "hunter2"),
        ("curl -u admin:{} http://api", "hunter2"),
        ("GET https://b.s3.amazonaws.com/m?X-Amz-Expires=60&X-Amz-Signature={}&x=1", "0a1b2c3d" * 8),
        ("GET https://b.s3.amazonaws.com/m?X-Amz-Security-Token={}", "FwoGZXIvYXdzE%2Fabc"),
        ("GET https://storage.googleapis.com/b/m?X-Goog-Credential={}&X-Goog-Date=1", "sa%40p.iam%2F20260101"),
        ("https://a.blob.core.windows.net/m?sv=2024-11-04&sig={}&sp=r", "aB3%2Bxyz%3D"),
        (r"https://a.blob.core.windows.net/m?sv=1\u0026sig={}", "aB3%2Bxyz%3D"),
        ("https://maps.example.com/v1?key={}", "abcdefgh"),
        ("POST https://hooks.slack.com/services/{}: 404", "T000/B000/abcdef"),
        ("Authorization: Bearer {}", "abc.def-123456"),
        ("Authorization: Bearer {}", "abcdefghijklmnopqrstuvwx"),
        ("sent bearer {} and got 401", "abc.def-123456"),
        ("Authorization: Basic {}", "YWRtaW46aHVudGVy"),
        ("headers={{'Authorization': '{}'}}", "Bearer abcdefghijk"),
        ("X-Api-Key: {}", "k-123456"),
        ("Cookie: {}", "session=abc123"),
        ("invalid token {} in header", JWT),
        ("the key {} is not known", "AKIA" + "ABCDEFGH12345678"),
        ("signed with {} at noon", "wJq7rXUtnFEMI/K7MDENG/bPxRfiCYZq7Rt2Lm9X"),
        *(("rejected {} (401)", prefix + BODY) for prefix in ("hf_", "ghp_", "glpat-", "xoxb-", "sk-proj-", "nvapi-")),
        *(("rejected {} (401)", prefix + BODY) for prefix in ("AIzaSy", "ya29.", "github_pat_", "abc8Q~", "hvs.")),
        (f"bad key -----BEGIN RSA {KEY}{{}}-----END RSA {KEY} in file", f"\n{BODY}\n{BODY}\n"),
        (f"bad key -----BEGIN {KEY}{{}}", f"\\n{BODY}\\nZq7"),
        ("host=db user=app password={} dbname=app", "hunter"),
        ("DB_PASSWORD={}", "a,b;c&d"),
        ("PGPASSWORD='{}' psql", "two words"),
        ("Server=db;Pwd={};Database=app", "hunter2"),
        ("AccountName=a;AccountKey={};EndpointSuffix=core.windows.net", "YWJjZA+/=="),
        ("Config(user='app', password='{}')", "hunter2"),
        ('{{"user": "app", "password": "{}"}}', "two words"),
        (r'body: "{{\"client_secret\":\"{}\"}}"', "abc-def"),
        ("aws_secret_access_key = {}", "abcdefgh"),
        ("spark.hadoop.fs.s3a.secret.key={}", "abcdefgh"),
        ("login failed (password: {})", "hunter2"),
        ("env_vars:\n  HF_TOKEN: {}\n  A: b", "abcdefgh"),
        ("password: {}", "swordfish"),
        ("serve --api-key {} --port 80", "abcdefgh"),
        ("serve --token={} --port 80", "abcdefgh"),
        ("Command '['mysql', '--password', '{}']' returned 1", "hunter"),
        ("login failed with password {} for app", "Hunter2Hunter"),
        ('Invalid value: {{"env":[{{"name":"DB_PASSWORD","value":"{}"}}]}}: field is immutable', "hunter"),
        ('core.EnvVar{{Name:"DB_PASSWORD", Value:"{}", ValueFrom:nil}}', "hunter"),
        ("EnvVar{{Name:HF_TOKEN,Value:{},ValueFrom:nil,}}", "hunter"),
        ("connect(password=b'{}')", "hunter"),
        ("Client(basic_auth=('elastic', '{}'))", "hunter2"),
        ("map[Authorization:[Basic {}] Accept:[*/*]]", "YWRtaW46aHVudGVy"),
        ('{{"X-Api-Key":["{}"]}}', "abc"),
        ("db_password\n  Too short [type=string_too_short, input_value={}, input_type=str]", "'abc'"),
        ("{{user:app password:{} host:db}}", "hunter2"),
        ("Command '['mysql', '-u', 'root', '-p{}']' failed", "hunter2"),
        ("Command '['curl', '-u', 'admin:{}', 'https://example.com']' failed", "hunter2"),
        ("Command '['redis-cli', '-a', '{}', 'ping']' failed", "hunter2"),
        ("Command '['docker', 'login', '-u', 'me', '-p', '{}']' failed", "hunter2"),
        ("Incorrect API key provided: {}.", "Hunter2Hunter"),
        ("OPENAI_KEY={}", "abc"),
        ("DB_PASSWORD={}", "$wordfish"),
        ("fs.azure.account.key.lake.dfs.core.windows.net={}", "YWJjZA=="),
        ("<password>{}</password>", "hunter"),
        ("jdbc:oracle:thin:scott/{}@db:1521/app", "tiger"),
        ("proxy app:{}@proxy.example.com:3128 refused", "Hunter2Hunter"),
        ("?next=postgres%3A%2F%2Fapp%3A{}%40db", "hunter2"),
        ("git fetch https://{}:***@git.example.com/a", "0123456789abcdef0123"),
        ("Max retries exceeded with url: /services/{} (Caused by", "T0000/B0000/abcdef"),
        ("mysql -h db -p{} app", "hunter2"),
        ("docker login -u me -p {} registry", "hunter2"),
        ("redis-cli -h cache -a {} ping", "hunter2"),
        ("Command '['wandb', 'login', '{}']' failed", "0a1b2c3d" * 5),
    ],
)
def test_a_credential_is_masked_and_the_text_around_it_stays(text, secret):
    assert mask(text.format(secret)) == text.format("***") == mask(text.format("***"))


ORDINARY = [
    f'Back-off pulling image "registry.example.com:5000/ml/server:1.4@{DIGEST}"',
    f"docker-pullable://nginx:1.27@{DIGEST}",
    f"oci://registry.example.com:5000/ml/model@{DIGEST}",
    "containerd://" + "9f86d081884c7d65" * 4,
    "pod=web-0_ml(7c9e6679-7425-40de-944b-e07fc1f90ae7) at commit 1f2e3d4c5b6a79881f2e3d4c5b6a79881f2e3d4c",
    'secret "db-password" not found',
    "couldn't find key DB_PASSWORD in Secret ml/db-1",
    'MountVolume.SetUp failed for volume "kube-api-access-x7k2p" : failed to sync secret cache: timed out',
    'MountVolume.SetUp failed for volume "token" : failed to fetch token: serviceaccounts "a" not found',
    "failed to authorize: failed to fetch anonymous token: unexpected status: 401 Unauthorized",
    'failed to fetch oauth token: Post "https://auth.example.com/token?scope=repository%3Aa%3Apull": EOF',
    "failed to refresh token: oauth2: cannot fetch token: 400 Bad Request",
    "failed to get token: Unauthorized",
    'cannot read secret "db-password": NotFound',
    "pull access denied, repository does not exist or may require authorization: authorization failed",
    "failed to read secret: ml/registry-1",
    "Unable to retrieve some image pull secrets (regcred); attempting to pull the image may not succeed.",
    'FATAL:  password authentication failed for user "app"',
    "Access denied for user 'app'@'10.0.0.7' (using password: YES)",
    "invalid password: must have 8 characters",
    "ExpiredToken: The security token included in the request is expired",
    "botocore.exceptions.NoCredentialsError: Unable to locate credentials",
    "SignatureDoesNotMatch: The request signature we calculated does not match the signature you provided.",
    'WWW-Authenticate: Bearer realm="https://auth.example.com/token",service="registry"',
    "Bearer authentication is required",
    "log in or pass `token=<your_token>` or `use_auth_token=True`",
    "Set pad_token='[PAD]' or eos_token=</s>; max_tokens=4096 exceeds the limit",
    "SyntaxError: Unexpected token '<' in JSON",
    "PWD=/app automountServiceAccountToken=false",
    "serviceAccount:trainer@project.iam.gserviceaccount.com does not have storage.objects.get access",
    "abfss://models@account.dfs.core.windows.net/ranker and https://api.example.com:8443/users?mail=a@example.com",
    "Pod sk-learn-iris-predictor-00001-deployment-5d8f7c9b64-x5d8r of task-runner is not ready",
    "No such file: /mnt/models/Llama3/Instruct/Q4/weights01",
    "0/3 nodes are available: 1 node(s) had untolerated taint {key=gpu: NoSchedule}, 2 Insufficient nvidia.com/gpu.",
    'Back-off pulling image "ghcr.io/acme/auth:v1.2.3", "reset-password:2024-05-01" and token:1.10.0',
    'Get "http://user-auth:8080/healthz": dial tcp: lookup user-auth: no such host',
    "not authorized on arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db-Ab1Cd2",
    "GOOGLE_APPLICATION_CREDENTIALS=/var/secrets/key.json not found",
    "usage: train.py --token TOKEN --lr LR; --password is required, and flag --token must be set",
    "time_to_first_token=0.35 pass=12 fail=3",
    "GET /bucket?prefix=a&key=models/config.json",
    "docker run --user 1000:1000 --password-file /run/secrets/db",
]


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_unchanged(text):
    assert mask(text) == text


PIECES = ["password", "token", "=", ": ", " ", "\n", '"', "'", "://", "@", ":", "a", "Hunter22", "--", "&", "Bearer "]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_masking_twice_is_masking_once(text):
    """`collect` masks, and the worker masks again. The result must be that of a replay, which masks once."""
    assert mask(mask(text)) == mask(text)


def test_colours_do_not_hide_a_name_from_its_value():
    assert mask("\x1b[36mpassword\x1b[0m=\x1b[35mhunter2\x1b[0m") == "password=***"


def test_only_an_objects_own_name_is_left_as_it_is():
    assert redacted({"error": {"name": "redis://:hunter2@a"}}) == {"error": {"name": "redis://:***@a"}}


def test_a_field_is_masked_by_its_name_unless_it_names_a_secret_or_a_state():
    secret = {"password": "hunter", "apiKey": "abc", "fs.s3a.secret.key": "abc", "clientSecret": "abc"}
    plain = {"secretName": "db", "passwordSecret": "db-1", "auth": "Enabled", "token": ""}
    plain["metadata"] = {"labels": {"token": "a"}}
    listed = {"args": ["--token", "abc", "--port", "80"], "headers": [{"name": "X-Api-Key", "value": "abc"}]}

    assert redacted(secret | plain | listed) == dict.fromkeys(secret, "***") | plain | {
        "args": ["--token", "***", "--port", "80"],
        "headers": [{"name": "X-Api-Key", "value": "***"}],
    }
