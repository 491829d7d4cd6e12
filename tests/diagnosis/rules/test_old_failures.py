from tests.diagnosis.story import replicas


def rollout_a_week_after_an_eviction(story):
    web, maker, _ = story.service()
    story.wait(10).pod("old", maker).run().evict(), story.wait(7 * 86400)
    web.set(**replicas(2, 1))
    return web, story.pod("new", maker).run(ready=False)


def test_last_weeks_eviction_is_no_cause_of_an_ordinary_rollout(story):
    web, _ = rollout_a_week_after_an_eviction(story)
    assert story.answer(web) == ["Progressing"]


def test_last_weeks_eviction_is_not_the_first_cause_of_a_stuck_rollout(story):
    web, pod = rollout_a_week_after_an_eviction(story)
    pod.warn("Unhealthy", "Readiness probe failed: 503", "app")
    assert story.wait(900).answer(web)[:2] == ["Progressing", "new Unhealthy"]


def test_an_eviction_stays_a_cause_for_as_long_as_the_service_has_not_recovered(story):
    web, maker, (_, pod) = story.service(count=2)
    story.wait(10), pod.evict(), web.set(**replicas(2, 1)), story.pod("new", maker).pending()
    assert story.wait(86400).answer(web) == ["Progressing", "web-1 Evicted"]


def test_lingering_pods_do_not_crowd_out_the_present_cause(story):
    web, maker, _ = story.service()
    for number in range(12):
        story.wait(1).pod(f"old{number}", maker).run().evict()
    story.wait(86400), web.set(**replicas(2, 1))
    story.pod("new", maker, spec={"schedulingGates": [{"name": "quota"}]}).pending()
    assert story.answer(web) == ["Progressing", "new SchedulingGated"]
    assert story.record(web)["causes_total"] == 1
