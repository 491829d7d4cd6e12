"""The dashboard of what is being watched. It counts incidents and tops, so that one failure shows once."""

from deploy.grafana.panels import board, choice, graph, listing, number, row

CHOSEN = 'cluster=~"$cluster", kind=~"$kind"'
ACTIVE = "Healthy|Progressing|Degraded"
NEEDS_TOKEN = "None, or Prometheus scrapes serve without its token"


def tops(suffix="", health=None, name="tops"):
    selector = f'{CHOSEN}, health=~"{health}"' if health else CHOSEN
    return f"statusflow_{name}{suffix}{{{selector}}}"


def workloads(health=None):
    return tops(health=health, name="workloads")


def of_serve(name, *conditions):
    """The incident of a pipeline that has stopped has no cluster, and bears on all of them."""
    selector = ", ".join(('cluster=~"$cluster|"', *conditions))
    return f"statusflow_{name}{{{selector}}}"


def summed(series, *by, replica="direct_id"):
    """Adds up the shares of workers, and the clusters. Of replicas that count the same cluster, it takes one.

    `replica` is the label in which those differ.
    """
    inner = ", ".join(dict.fromkeys(("cluster", *by, replica)))
    once = f"max without ({replica}) (sum by ({inner}) ({series}))"
    return once if "cluster" in by else f"sum by ({', '.join(by)}) ({once})"


def served(series, *by):
    """Sums a series of `serve`. Each replica exports the whole count, so only one of them is taken."""
    if "team" in by:
        series = f'label_replace({series}, "team", "(no team)", "team", "")'
    return summed(series, *by, replica="instance")


def total(series):
    """Where no root is in a state there is no series. That reads as 0, unless nothing is there to say so."""
    counting = "statusflow_partitions or statusflow_serve_direct and statusflow_serve_following == 1"
    return f"{summed(series)} or 0 * max({counting})"


def served_total(series):
    return f"{served(series)} or 0 * max(statusflow_serve_following == 1)"


def share(part, whole):
    return f"({part}) / ({whole} > 0)"


def quantile(share, histogram, by):
    # These events are rare, so a short window would mostly be empty.
    return (
        f"histogram_quantile({share}, sum by (le, {by}) (rate(statusflow_{histogram}_seconds_bucket{{{CHOSEN}}}[1h])))"
    )


def durations(title, description, histogram, by):
    queries = {f"{{{{{by}}}}} p{round(share * 100)}": quantile(share, histogram, by) for share in (0.5, 0.95)}
    return graph(title, f"{description} Each point covers the hour before it.", queries, unit="s")


def incident_panels():
    audible = 'silenced="false"'
    every, by_team = of_serve("incidents", audible), of_serve("team_incidents", audible)
    critical = of_serve("incidents", audible, 'severity="critical"')
    infrastructure = of_serve("incidents", audible, 'fault="infrastructure"')
    silenced = of_serve("incidents", 'silenced="true"')
    held, unwell = of_serve("gpus_held"), of_serve("gpus_held_unwell")
    shared = "An incident that hits several teams counts for each. Silenced ones are left out."
    return [
        number("Open incidents", "A shared cause counts once. Silenced ones are left out.", served_total(every)),
        number("Critical", "Something that should serve does not.", served_total(critical), alarm="red"),
        number("Infrastructure's fault", "The platform has to act.", served_total(infrastructure), alarm="orange"),
        number("Silenced", "Open, but muted by an annotation.", served_total(silenced)),
        number("GPUs in unhealthy workloads", "Degraded, Failed or stuck.", served_total(unwell), alarm="orange"),
        number(
            "Their share of held GPUs",
            "Of all GPUs that running Pods hold.",
            share(served_total(unwell), served(held)),
            unit="percentunit",
        ).no_value("No GPUs"),
        listing(
            "Incidents by team", shared, served(by_team, "team", "severity"), "incidents", width=8, empty=NEEDS_TOKEN
        ),
        listing(
            "Incidents by cause",
            "The cause of the first workload that each one hit, and whose fault that is.",
            served(every, "cause", "fault"),
            "incidents",
            width=8,
        ),
        listing(
            "GPUs in unhealthy workloads, by team",
            "The team is Hidden if Prometheus scrapes serve without its token.",
            served(unwell, "team", "cause"),
            "GPUs",
            width=8,
        ),
        graph("Incidents over time, by team", shared, {"{{team}}": served(by_team, "team")}, empty=NEEDS_TOKEN),
        graph(
            "Incidents over time, by fault",
            "Each counts once. One whose workloads name no cause is `unknown`.",
            {"{{fault}}": served(f'label_replace({every}, "fault", "unknown", "fault", "")', "fault")},
            stacked=True,
            empty="None",
        ),
        graph(
            "Held GPUs, by health",
            "By the health of the workload. A job that is running is Progressing.",
            {"{{health}}": served(held, "health")},
            stacked=True,
            healths=True,
            empty="No GPUs",
        ),
    ]


def present_panels():
    return [
        number("Workloads", "Namespaces, Services, Nodes and the like are not counted.", total(workloads())),
        number(
            "Degraded share",
            "Of the workloads that are Healthy, Progressing or Degraded.",
            share(total(workloads("Degraded")), summed(workloads(ACTIVE))),
            unit="percentunit",
        ),
        number("Failed", "Workloads that ended in failure.", total(tops(health="Failed")), alarm="dark-red"),
        number(
            "Degraded",
            "Workloads that are Degraded, and Nodes or Services that are.",
            total(tops(health="Degraded")),
            alarm="red",
        ),
        number("Stuck", "Degraded or Progressing for too long.", total(tops("_stuck")), alarm="orange"),
        number("Flapping", "Entering Degraded again and again.", total(tops("_flapping")), alarm="orange"),
        listing(
            "Unhealthy workloads",
            "Failed, Degraded and Unknown. The status page names them.",
            summed(tops(health="Failed|Degraded|Unknown"), "cluster", "kind", "health", "status"),
            "tops",
        ),
        listing(
            "Causes",
            "Workloads that have a cause with this reason. One workload may have several.",
            summed(tops(name="top_causes"), "cluster", "kind", "reason"),
            "tops",
        ),
        listing(
            "Cannot serve",
            "Long-running workloads that have been up, and have nothing ready now.",
            summed(tops("_unavailable"), "cluster", "kind", "health"),
            "tops",
        ),
        listing(
            "Lost Nodes",
            "Workloads that this Node's loss took down. The Node is Hidden if serve is scraped without its token.",
            summed('statusflow_tops_on_lost_node{cluster=~"$cluster"}', "cluster", "node"),
            "tops",
        ),
    ]


def past_panels():
    transitions = f"rate(statusflow_top_transitions_total{{{CHOSEN}}}[$__rate_interval])"
    active, degraded = summed(workloads(ACTIVE), "cluster"), summed(workloads("Degraded"), "cluster")
    return [
        graph(
            "Workloads by health",
            "A short dip is a rebalance of the workers.",
            {"{{health}}": summed(workloads(), "health")},
            width=12,
            stacked=True,
            healths=True,
        ),
        graph(
            "Changes a minute, by new health",
            "Counted as they happen, so states that are shorter than a scrape show too.",
            {"{{to}}": f"60 * {summed(transitions, 'to')}"},
            width=12,
            stacked=True,
            healths=True,
        ),
        graph(
            "Degraded share, by cluster",
            "Of its active workloads. A jump in one cluster points to its Nodes, registry or network.",
            {"{{cluster}}": share(f"{degraded} or 0 * {active}", active)},
            unit="percentunit",
        ),
        graph(
            "Causes, by reason",
            "Workloads that have a cause with this reason.",
            {"{{reason}}": summed(tops(name="top_causes"), "reason")},
            empty="None",
        ),
        graph(
            "Stuck and flapping, by kind",
            "The thresholds are the settings stuck_after and flapping_count.",
            {"{{kind}} stuck": summed(tops("_stuck"), "kind"), "{{kind}} flapping": summed(tops("_flapping"), "kind")},
            empty="None",
        ),
    ]


def duration_panels():
    return [
        durations("Time to ready", "From creation to first Healthy or Succeeded.", "time_to_ready", "kind"),
        durations("Time to recover", "From Degraded to Healthy or Succeeded.", "time_to_recover", "kind"),
        durations("Time in a state", "How long the states that ended had lasted.", "time_in_state", "health"),
    ]


def dashboard():
    built = (
        board("fleet", "What is unhealthy, whose it is, why, and what it costs.")
        .with_variable(choice("cluster", "statusflow_tops"))
        .with_variable(choice("kind", 'statusflow_tops{cluster=~"$cluster"}'))
    )
    for title, panels in {
        "Incidents and GPUs, of all kinds": incident_panels(),
        "Now": present_panels(),
        "Over time": past_panels(),
        "Durations": duration_panels(),
    }.items():
        built.with_row(row(title))
        for panel in panels:
            built.with_panel(panel)
    return built
