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
