"""A failed pull is about its image or its registry."""

from tests.diagnosis.story import cases


def pulling(story, error, image="registry.example.com/app:1"):
    job = story.job()
    return job, story.pod("p", job).pending("ErrImagePull", message=f'failed to pull image "{image}": {error}')


@cases(
    "image, error, code, kind, name",
    {
        "no such tag": ("app:2.O", "not found", "ImagePullFailed", "Image", "app:2.O"),
        "a timeout": ("r.example.com/app", "dial tcp: i/o timeout", "RegistryUnavailable", "Registry", "r.example.com"),
        "a host with a port": (
            "mirror:5000/app",
            "connection refused",
            "RegistryUnavailable",
            "Registry",
            "mirror:5000",
        ),
        "no host": ("team/app", "503 Service Unavailable", "RegistryUnavailable", "Registry", "docker.io"),
    },
)
def test_its_subject(story, image, error, code, kind, name):
    job, _ = pulling(story, error, image)
    assert story.answer(job) == ["Degraded", "p ErrImagePull"]
    assert story.cause(job, "code", "subject") == (code, {"kind": kind, "name": name})


def test_a_pull_that_the_kubelet_has_put_off_breaks_nothing(story):
    job, pod = pulling(story, "pull QPS exceeded")
    pod.pending("ImagePullBackOff", message='Back-off pulling image "app"')
    assert (story.wait(120).healths(job), story.cause(job, "code")) == (["Progressing"], ("PullThrottled",))


def test_a_back_off_keeps_the_error_and_is_no_news(story):
    job, pod = pulling(story, "not found")
    told = len(story.told(job))
    pod.pending("ImagePullBackOff", message='Back-off pulling image "app"')
    assert (story.cause(job, "message")[0].endswith("not found"), len(story.told(job))) == (True, told)


@cases("container, said", {"its own": ("app", ": not found"), "another container's": ("proxy", "")})
def test_a_back_off_that_is_seen_first_takes_the_error_from_an_event(story, container, said):
    job = story.job()
    pod = story.pod("p", job).pending("ImagePullBackOff", message='Back-off pulling image "app"')
    pod.warn("Failed", 'Failed to pull image "app": not found', container)
    pod.warn("Failed", "Error: ImagePullBackOff", container)
    assert story.cause(job, "message") == (f'Back-off pulling image "app"{said}',)


def test_a_rate_limit_is_the_registrys(story):
    job, _ = pulling(story, "429 Too Many Requests - Server message: toomanyrequests")
    assert story.cause(job, "subject") == ({"kind": "Registry", "name": "registry.example.com"},)


@cases("error", {"a reset": "read: connection reset by peer", "a cut": "unexpected EOF"})
def test_a_broken_connection_is_the_registrys(story, error):
    job, _ = pulling(story, error)
    assert story.cause(job, "code") == ("RegistryUnavailable",)


@cases(
    "error, code, hint",
    {
        "no such host": ("dial tcp: lookup r.example.com: no such host", "ImagePullFailed", "DNS does not know"),
        "DNS is down": ("lookup r on 10.0.0.2:53: server misbehaving", "RegistryUnavailable", "no answer from DNS"),
        "no such tag": ("app:1: not found", "ImagePullFailed", "no such image or tag"),
        "no credentials": ("failed to authorize: 401 Unauthorized", "ImagePullFailed", "imagePullSecrets"),
        "either": ("denied, repository does not exist or may require authorization", "ImagePullFailed", "Either"),
        "a rate limit": ("429 Too Many Requests", "RegistryUnavailable", "limits the rate"),
        "down": ("503 Service Unavailable", "RegistryUnavailable", "is down"),
        "its login is down": ("failed to authorize: 503 Service Unavailable", "RegistryUnavailable", "is down"),
        "another platform": ("no match for platform in manifest: not found", "ImagePullFailed", "architecture"),
    },
)
def test_it_says_which_failure_it_is(story, error, code, hint):
    job, _ = pulling(story, error)
    found, said = story.cause(job, "code", "hint")
    assert (found, hint in said) == (code, True)


def test_the_name_of_an_image_is_no_error(story):
    job, _ = pulling(story, "r.example.com/denied-claims:1: not found", "r.example.com/denied-claims:1")
    assert story.cause(job, "hint") == ("The registry has no such image or tag.",)
