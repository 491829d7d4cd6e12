"""Which change is offered as the reason: an edit of the template, or of a ConfigMap that the Pods use."""

import copy

import pytest

from tests.diagnosis.story import ECC, at, cases, replicas

pytestmark = pytest.mark.usefixtures("recoveries")

MOUNTED = {"volumes": [{"configMap": {"name": "settings"}}]}
SETTINGS = ["ConfigMap settings"]
HOUR = 3600


class Chat:
    """A StatefulSet of one Pod, which has been well for an hour."""

    def __init__(self, story, uses=MOUNTED, kind="ConfigMap"):
        self.story, self.config = story, story.config(kind=kind)
        self.template = {"metadata": {}, "spec": {"containers": [{"name": "app"}]} | copy.deepcopy(uses)}
        self.container.update(image="chat:1")
        spec = {"replicas": 1, "template": self.template}
        self.root = story.add("StatefulSet", "chat", spec=spec, status=replicas(1, 1)["status"], generation=1)
        self.pod = story.pod("chat-0", self.root, spec=self.template["spec"]).run()
        story.wait(HOUR)

    @property
    def container(self):
        return self.template["spec"]["containers"][0]

    def edit(self, rolls=True, **fields):
        self.container.update(fields), self.story.wait(10)
        generation = self.root.metadata["generation"] + 1
        self.root.set(status={"observedGeneration": generation}, generation=generation)
        if rolls:
            self.pod.terminate().delete(), self.story.wait(1)
            labels = {"controller-revision-hash": f"r{generation}"}
            self.pod = self.story.pod("chat-0", self.root, spec=self.template["spec"], labels=labels).run()
        return self

    def restart(self):
        self.template["metadata"]["annotations"] = {"kubectl.kubernetes.io/restartedAt": at(self.story.now)}
        return self.edit()

    def write(self, *how):
        self.story.wait(10), self.config.write(*how)
        return self

    def wait(self, seconds):
        self.story.wait(seconds)
        return self

    def crash(self, **exit):
        for _ in range(2):
            self.story.wait(10), self.pod.restart(ready=False, startedAt=at(self.story.now - 10), **exit)
        self.root.set(status={"readyReplicas": 0, "availableReplicas": 0})
        return self

    def fail_to_pull(self):
        self.pod.pending("ErrImagePull", message="not found")
        return self.wait(10)

    @property
    def blamed(self):
        (change,) = self.story.cause(self.root, "change")
        changes = change["changes"] if change else []
        return [f"{one['field']} {one['path']}" if one["path"] == "settings" else one["field"] for one in changes]


@cases(
    "happens, blamed",
    {
        "nothing changed": (lambda chat: chat.crash(), []),
        "an image": (lambda chat: chat.edit(image="chat:2").crash(), ["image"]),
        "a good image, then bad args": (lambda chat: chat.edit(image="chat:2").edit(args=["-x"]).crash(), ["args"]),
        "a variable": (lambda chat: chat.edit(env=[{"name": "MODE", "value": "x"}]).crash(), ["env MODE"]),
        "a Pod from before the edit": (lambda chat: chat.edit(rolls=False, image="chat:2").crash(), []),
        "an edit of days ago": (lambda chat: chat.edit(image="chat:2").wait(48 * HOUR).crash(), []),
        "a broken GPU after an edit": (lambda chat: chat.edit(image="chat:2").crash(message=ECC), []),
        "a ConfigMap": (lambda chat: chat.write().crash(), SETTINGS),
        "a ConfigMap, then a restart": (lambda chat: chat.write().restart().crash(), SETTINGS),
        "an image, then a ConfigMap": (lambda chat: chat.edit(image="chat:2").write().crash(), SETTINGS),
        "a ConfigMap, then an image": (lambda chat: chat.write().edit(image="chat:2").crash(), ["image"]),
        "a ConfigMap of hours ago": (lambda chat: chat.write().wait(3 * HOUR).crash(), []),
        "a ConfigMap's labels": (lambda chat: chat.write("f:metadata", "labeller").crash(), []),
        "a ConfigMap, and a failed pull": (lambda chat: chat.write().fail_to_pull(), []),
        "a restart alone": (lambda chat: chat.restart().crash(), ["restart"]),
    },
)
def test_before_the_trouble(story, happens, blamed):
    assert happens(Chat(story)).blamed == blamed


@cases(
    "happens, blamed",
    {
        "a ConfigMap": (lambda chat: chat.crash().write().crash(), []),
        "a restart": (lambda chat: chat.crash().restart().crash(), []),
        "an edit": (lambda chat: chat.crash().edit(args=["-v"]).crash(), []),
        "a ConfigMap after a bad image": (lambda chat: chat.edit(image="chat:2").crash().write().crash(), ["image"]),
        "a restart after a bad ConfigMap": (lambda chat: chat.write().crash().restart().crash(), SETTINGS),
        "the bad ConfigMap again": (lambda chat: chat.edit(image="chat:2").write().crash().write().crash(), SETTINGS),
        "an edit that fails in a new way": (lambda chat: chat.crash().edit(image="caht:2").fail_to_pull(), ["image"]),
    },
)
def test_an_attempt_to_mend_it_is_not_the_reason(story, happens, blamed):
    assert happens(Chat(story)).blamed == blamed


def uses(**container):
    return {"containers": [{"name": "app", **container}]}


@cases(
    "spec, kind, blamed",
    {
        "envFrom": (uses(envFrom=[{"configMapRef": {"name": "settings"}}]), "ConfigMap", SETTINGS),
        "a variable": (uses(env=[{"valueFrom": {"configMapKeyRef": {"name": "settings"}}}]), "ConfigMap", SETTINGS),
        "a projection": ({"volumes": [{"projected": {"sources": MOUNTED["volumes"]}}]}, "ConfigMap", SETTINGS),
        "a Secret": ({"volumes": [{"secret": {"secretName": "settings"}}]}, "Secret", ["Secret settings"]),
        "a Secret of the same name": (MOUNTED, "Secret", []),
        "it is not used": ({}, "ConfigMap", []),
    },
)
def test_each_way_to_use_one(story, spec, kind, blamed):
    assert Chat(story, spec, kind).write().crash().blamed == blamed


def test_the_config_map_may_be_seen_last(story):
    chat = Chat(story).write()
    written = story.events.pop()
    chat.crash(), story.events.append(written)
    assert story.cause(chat.root, "subject") == ({"kind": "ConfigMap", "name": "settings"},)


def test_a_change_that_breaks_nothing_is_quiet(story):
    assert story.healths(Chat(story).write().wait(HOUR).root) == ["Healthy"]


def test_the_values_of_args_and_variables_are_never_told(story):
    chat = Chat(story).edit(args=["--name=zebra"], env=[{"name": "MODE", "value": "zebra"}]).crash()
    assert (chat.blamed, "zebra" in str([story.told(chat.root), story.record(chat.root)])) == (
        ["args", "env MODE"],
        False,
    )
