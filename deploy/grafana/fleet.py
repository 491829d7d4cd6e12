"""The dashboard of what is being watched. It counts tops, so that one failure shows once."""

from deploy.grafana.panels import board, choice, graph, listing, number, row

CHOSEN = 'cluster=~"$cluster", kind=~"$kind"'


def tops(suffix="", health=None):
    selector = f'{CHOSEN}, health=~"{health}"' if health else CHOSEN
    return f"statusflow_tops{suffix}{{{selector}}}"


def total(series):
    """Where no root is in a state there is no series. That reads as 0, unless there is no worker to say so."""
    return f"sum({series}) or 0 * max(statusflow_partitions)"


def quantile(share, histogram, by):
    # These events are rare, so a short window would mostly be empty.
    return (
        f"histogram_quantile({share}, sum by (le, {by}) (rate(statusflow_{histogram}_seconds_bucket{{{CHOSEN}}}[1h])))"
    )


def durations(title, description, histogram, by):
    queries = {f"{{{{{by}}}}} p{round(share * 100)}": quantile(share, histogram, by) for share in (0.5, 0.95)}
    return graph(title, f"{description} Of all roots, over the hour before each point.", queries, unit="s")


def dashboard():
    transitions = f"statusflow_top_transitions_total{{{CHOSEN}}}"
    return (
        board("fleet", "What is unwell, why, and for how long.")
        .with_variable(choice("cluster", "statusflow_tops"))
        .with_variable(choice("kind", 'statusflow_tops{cluster=~"$cluster"}'))
        .with_row(row("Now"))
        .with_panel(number("Tops", "What people made, without its parts. All that are not deleted.", total(tops())))
        .with_panel(number("Failed", "Ended badly.", total(tops(health="Failed")), alarm="dark-red"))
        .with_panel(number("Degraded", "Meant to run, and unwell.", total(tops(health="Degraded")), alarm="red"))
        .with_panel(number("Progressing", "Starting or rolling out.", total(tops(health="Progressing"))))
        .with_panel(number("Stuck", "Degraded or Progressing for too long.", total(tops("_stuck")), alarm="orange"))
        .with_panel(number("Flapping", "Entering Degraded again and again.", total(tops("_flapping")), alarm="orange"))
        .with_panel(
            listing(
                "Unwell tops",
                "Failed, Degraded and Unknown. The status page names them.",
                f"sum by (cluster, kind, health, status) ({tops(health='Failed|Degraded|Unknown')})",
                "tops",
            )
        )
        .with_panel(
            listing(
                "Causes",
                "Tops that list a cause with this reason. One top may list several.",
                f"sum by (cluster, kind, reason) (statusflow_top_causes{{{CHOSEN}}})",
                "tops",
            )
        )
        .with_panel(
            listing(
                "Cannot serve",
                "Long-running tops that have been up, and have nothing ready now.",
                f"sum by (cluster, kind, health) ({tops('_unavailable')})",
                "tops",
            )
        )
        .with_panel(
            listing(
                "Lost Nodes",
                "Tops of any kind whose first cause is a Pod on this Node, which is not ready.",
                'sum by (cluster, node) (statusflow_tops_on_lost_node{cluster=~"$cluster"})',
                "tops",
            )
        )
        .with_row(row("Over time"))
        .with_panel(
            graph(
                "Tops by health",
                "A short dip is a rebalance of the workers.",
                {"{{health}}": f"sum by (health) ({tops()})"},
                width=12,
                stacked=True,
                healths=True,
            )
        )
        .with_panel(
            graph(
                "Changes a minute, by new health",
                "Counted as they happen, so states that are shorter than a scrape show too.",
                {"{{to}}": f"60 * sum by (to) (rate({transitions}[$__rate_interval]))"},
                width=12,
                stacked=True,
                healths=True,
            )
        )
        .with_panel(
            graph(
                "Degraded, by cluster",
                "A jump in one cluster points to its nodes, registry or network.",
                {"{{cluster}}": f"sum by (cluster) ({tops(health='Degraded')})"},
            )
        )
        .with_panel(
            graph(
                "Causes, by reason",
                "Tops that list a cause with this reason.",
                {"{{reason}}": f"sum by (reason) (statusflow_top_causes{{{CHOSEN}}})"},
            )
        )
        .with_panel(
            graph(
                "Stuck and flapping, by kind",
                "The thresholds are settings of the workers.",
                {
                    "{{kind}} stuck": f"sum by (kind) ({tops('_stuck')})",
                    "{{kind}} flapping": f"sum by (kind) ({tops('_flapping')})",
                },
            )
        )
        .with_row(row("Durations"))
        .with_panel(durations("Time to ready", "From creation to first Healthy or Succeeded.", "time_to_ready", "kind"))
        .with_panel(durations("Time to recover", "From Degraded to Healthy or Succeeded.", "time_to_recover", "kind"))
        .with_panel(
            durations("Time in a state", "How long the states that ended had lasted.", "time_in_state", "health")
        )
    )
