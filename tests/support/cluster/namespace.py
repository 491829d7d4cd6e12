"""A namespace of a test's own, and the smallest objects to put in it."""

import uuid

from tests.support.programs import wait_for

_ROOTS = {
    "deployments": "/apis/apps/v1",
    "replicasets": "/apis/apps/v1",
    "cronjobs": "/apis/batch/v1",
    "jobs": "/apis/batch/v1",
    "roles": "/apis/rbac.authorization.k8s.io/v1",
    "rolebindings": "/apis/rbac.authorization.k8s.io/v1",
    "inferenceservices": "/apis/serving.kserve.io/v1beta1",
    "pytorchjobs": "/apis/kubeflow.org/v1",
    "tfjobs": "/apis/kubeflow.org/v1",
    "workloads": "/apis/kueue.x-k8s.io/v1beta2",
    "localqueues": "/apis/kueue.x-k8s.io/v1beta2",
    "endpointslices": "/apis/discovery.k8s.io/v1",
    "gadgets": "/apis/example.org/v1",
    "widgets": "/apis/example.org/v1",
}
PASSWORD = "an-env-value-that-must-not-leave"


def pod_spec(image="app:1", **container):
    env = [{"name": "PASSWORD", "value": PASSWORD}]
    return {"containers": [{"name": "app", "image": image, "env": env, **container}]}


class Namespace:
    def __init__(self, plane, name=None):
        self.plane = plane
        self.name = name or f"n{uuid.uuid4().hex[:8]}"
        plane.create("/api/v1/namespaces", {"metadata": {"name": self.name}})
        # Pods are refused until it is there.
        wait_for(lambda: self.list("serviceaccounts"), "the default account")

    def path(self, plural, name=""):
        return f"{_ROOTS.get(plural, '/api/v1')}/namespaces/{self.name}/{plural}/{name}".rstrip("/")

    def list(self, plural):
        return self.plane.get(self.path(plural))["items"]

    def create(self, plural, name, labels=None, metadata=None, **body):
        metadata = {"name": name, "labels": labels or {}, **(metadata or {})}
        return self.plane.create(self.path(plural), {"metadata": metadata, **body})

    def custom(self, kind, name, **body):
        plural = f"{kind.lower()}s"
        return self.create(plural, name, apiVersion=_ROOTS[plural].removeprefix("/apis/"), kind=kind, **body)

    def patch(self, plural, name, body):
        return self.plane.patch(self.path(plural, name), body)

    def delete(self, plural, name):
        self.plane.delete(self.path(plural, name))

    def cron_job(self, name, labels=None):
        """No controller touches it here, so all of its events are the test's own."""
        template = {"spec": {"template": {"spec": pod_spec() | {"restartPolicy": "Never"}}}}
        return self.create("cronjobs", name, labels, spec={"schedule": "0 0 1 1 *", "jobTemplate": template})

    def job(self, name, **spec):
        template = {"spec": pod_spec() | {"restartPolicy": "Never"}}
        return self.create("jobs", name, spec={"template": template, "backoffLimit": 0, **spec})

    def deployment(self, name, replicas=1, labels=None, **pod):
        """Its Pods lack its `labels`."""
        template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec() | pod}
        spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
        return self.create("deployments", name, labels, spec=spec)

    def gpu_pod(self, name):
        """No node has a GPU."""
        return self.create("pods", name, spec=pod_spec(resources={"limits": {"nvidia.com/gpu": 1}}))

    def event(self, name, about, reason="FailedMount", type="Warning", message="it failed", kind="Pod"):
        """`about` is the object's metadata."""
        subject = {"apiVersion": "v1", "kind": kind, "namespace": self.name, "name": about["name"]}
        subject["uid"] = about.get("uid", "")
        return self.create("events", name, involvedObject=subject, reason=reason, type=type, message=message)

    def pods_of(self, name, count=1):
        """The metadata of a Deployment's Pods, once they are there."""

        def made():
            found = [
                pod["metadata"] for pod in self.list("pods") if pod["metadata"].get("labels", {}).get("app") == name
            ]
            return len(found) == count and found

        return wait_for(made, f"the Pods of {name}")

    def set_pod(self, name, waiting=None, message=""):
        """As a kubelet would: ready, or waiting for a reason."""
        state = {"waiting": {"reason": waiting, "message": message}} if waiting else {"running": {}}
        container = {"name": "app", "image": "app", "ready": not waiting, "restartCount": 0, "state": state}
        status = {
            "phase": "Pending" if waiting else "Running",
            "conditions": [{"type": "Ready", "status": str(not waiting)}],
            "containerStatuses": [container],
        }
        self.patch("pods", f"{name}/status", {"status": status})

    def roll_out(self, name):
        """Plays the kubelet until the Deployment is complete."""

        def complete():
            for pod in self.list("pods"):
                metadata = pod["metadata"]
                if metadata["labels"].get("app") == name and pod["spec"].get("nodeName"):
                    if "deletionTimestamp" in metadata:
                        self.delete("pods", metadata["name"])
                    elif pod["status"]["phase"] == "Pending":
                        self.set_pod(metadata["name"])
            found = self.plane.get(self.path("deployments", name))
            counts = {found["status"].get(count) for count in ("replicas", "updatedReplicas", "availableReplicas")}
            observed = found["status"].get("observedGeneration") == found["metadata"]["generation"]
            return observed and counts == {found["spec"]["replicas"]}

        wait_for(complete, f"the rollout of {name}")

    def account(self, name, *resources):
        """The token of a new account, which may list and watch these resources here."""
        self.create("serviceaccounts", name)
        if resources:
            self.grant(name, *resources)
        return self.plane.create(self.path("serviceaccounts", f"{name}/token"), {"spec": {}})["status"]["token"]

    def grant(self, account, *resources):
        role = f"{account}-{resources[0]}"
        self.create("roles", role, rules=[{"apiGroups": ["*"], "resources": resources, "verbs": ["list", "watch"]}])
        subject = {"kind": "ServiceAccount", "name": account, "namespace": self.name}
        self.create("rolebindings", role, roleRef={"kind": "Role", "name": role}, subjects=[subject])

    def grant_everywhere(self, account, *rules):
        rbac, name = "/apis/rbac.authorization.k8s.io/v1", {"name": f"{self.name}-{account}"}
        self.plane.create(f"{rbac}/clusterroles", {"metadata": name, "rules": rules})
        subjects = [{"kind": "ServiceAccount", "name": account, "namespace": self.name}]
        binding = {"metadata": name, "roleRef": name | {"kind": "ClusterRole"}, "subjects": subjects}
        self.plane.create(f"{rbac}/clusterrolebindings", binding)
