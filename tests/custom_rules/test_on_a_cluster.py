"""A kind that only the user's rule knows, on a real API server."""

from tests.support.programs import statusflow, wait_for


def test_a_rule_chooses_the_kind_and_a_restart_applies_its_change(cel, plane, namespace, pipeline, tmp_path):
    plane.install("example.net", "Gadget")
    gadget = {"apiVersion": "example.net/v1", "kind": "Gadget", "metadata": {"name": "g"}, "status": {"level": 1}}
    plane.create(f"/apis/example.net/v1/namespaces/{namespace.name}/gadgets", gadget)
    rule = tmp_path / "rule.yaml"
    source = ("--rules", rule, "--kubeconfig", plane.kubeconfig, "-n", namespace.name)

    def run_until(health, current):
        rule.write_text(f"- {{apiVersion: example.net/v1, kind: Gadget, current: {current}}}")
        processes = [
            pipeline.worker("--rules", rule, "--partitions", 1),
            pipeline.start("collect", "--port", 0, *source),
        ]
        wait_for(lambda: health in healths(), lambda: f"{health}:\n{processes[1].stderr}")
        assert [process.stop() for process in processes] == [0, 0]

    def healths():
        changes = (change["data"] for change in pipeline.changes())
        return [data["health"] for data in changes if data["resource"]["kind"] == "Gadget"]

    run_until("Progressing", "status.level > 1")
    run_until("Healthy", "status.level > 0")
    assert healths() == ["Progressing", "Healthy"]

    live = pipeline.start("live", *source)
    live.wait_until(lambda: "Gadget" in live.stdout, "the root")
    assert live.stdout.split()[-1] == "Healthy"


def test_direct_questions_take_the_short_name_of_a_custom_kind(plane, namespace):
    definition = plane.install("example.net", "ModelCache")
    plane.patch(definition, {"spec": {"names": {"shortNames": ["mc"]}}})
    wait_for(lambda: any(one.get("shortNames") == ["mc"] for one in plane.get("/apis/example.net/v1")["resources"]))
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    cache = {"apiVersion": "example.net/v1", "kind": "ModelCache", "metadata": {"name": "llama"}, "status": ready}
    plane.create(f"/apis/example.net/v1/namespaces/{namespace.name}/modelcaches", cache)

    def ask(*question):
        return statusflow(*question, "--direct", "-n", namespace.name, "--kubeconfig", plane.kubeconfig)

    for question in (("why", "mc/llama"), ("get", "mc"), ("wait", "mc/llama")):
        assert f"{namespace.name}/llama" in ask(*question).stdout
    # Without a rule, and unless it is named, the kind is not watched.
    assert ask("get").stderr.startswith("No ")
