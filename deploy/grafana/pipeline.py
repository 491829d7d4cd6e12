"""The dashboard of statusflow itself."""

from deploy.grafana.panels import board, graph, listing, number, row

UNOWNED = "max(statusflow_partitions) - (count(count by (partition) (statusflow_partition_owned)) or vector(0))"


def rate(counter, by):
    return {f"{{{{{by}}}}}": f"sum by ({by}) (rate(statusflow_{counter}_total[$__rate_interval]))"}


def latency(share):
    buckets = "rate(statusflow_change_latency_seconds_bucket[$__rate_interval])"
    return f"histogram_quantile({share}, sum by (le) ({buckets}))"


def each_worker(query):
    return {"{{instance}}": query}


def of_workers(query):
    """For a metric that every process has, whatever the workers' job is called."""
    return each_worker(f"{query} and on (job, instance) statusflow_partitions")


def dashboard():
    rejected = "round(sum(increase(statusflow_dead_letters_total[1h])))"
    silence = "time() - max by (cluster) (statusflow_cluster_last_heard_timestamp_seconds)"
    return (
        board("pipeline", "Whether statusflow keeps up, and hears every cluster.")
        .with_row(row("Now"))
        .with_panel(number("Workers", "Those that Prometheus can scrape.", "count(statusflow_partitions)"))
        .with_panel(number("Unowned partitions", "Their roots are missing from all sums.", UNOWNED, alarm="red"))
        .with_panel(number("Lag", "Records that wait, in all topics.", "sum(statusflow_lag_records)"))
        .with_panel(number("Table rows", "One for each object and each root.", "sum(statusflow_table_rows)"))
        .with_panel(number("Rejected in an hour", "The dead-letters topic says where.", rejected, alarm="orange"))
        .with_panel(number("Longest silence", "Of any cluster.", f"max({silence})", unit="s"))
        .with_row(row("Flow"))
        .with_panel(graph("Events a second", "Input, by outcome.", rate("events", "outcome"), stacked=True))
        .with_panel(graph("Facts a second", "Dropped ones were not newer.", rate("facts", "outcome"), stacked=True))
        .with_panel(graph("Dead letters a second", "By reason.", rate("dead_letters", "reason"), stacked=True))
        .with_panel(graph("Lag", "Records that wait.", {"{{topic}}": "sum by (topic) (statusflow_lag_records)"}))
        .with_panel(
            graph(
                "From event to change",
                "From Kafka's receiving an event to its acknowledging the change.",
                {"p50": latency(0.5), "p99": latency(0.99)},
                unit="s",
            )
        )
        .with_panel(
            listing("Clusters", "Time since each one's newest event.", silence, "silent for", unit="s", width=8)
        )
        .with_row(row("Workers"))
        .with_panel(
            graph(
                "Owned partitions",
                "The stack should be level.",
                each_worker("count by (instance) (statusflow_partition_owned)"),
                stacked=True,
            )
        )
        .with_panel(graph("Table rows", "Held in memory.", each_worker("statusflow_table_rows"), stacked=True))
        .with_panel(
            graph(
                "Rows by partition",
                "A busy namespace makes one heavier.",
                {"{{partition}}": "sum by (partition) (statusflow_partition_rows)"},
            )
        )
        .with_panel(
            graph(
                "Last recovery",
                "From being given partitions to serving them.",
                each_worker("statusflow_recovery_duration_seconds"),
                unit="s",
            )
        )
        .with_panel(
            graph(
                "CPU",
                "A worker uses about one core at most. Near 100%, add workers.",
                of_workers("rate(process_cpu_seconds_total[$__rate_interval])"),
                unit="percentunit",
            )
        )
        .with_panel(graph("Memory", "Resident.", of_workers("process_resident_memory_bytes"), unit="bytes"))
        .with_row(row("Collector"))
        .with_panel(
            graph(
                "Watches that are down",
                "The collector's /readyz names them. Empty without `statusflow collect`.",
                {"{{cluster}}": "sum by (cluster) (1 - statusflow_collector_watch_up)"},
            )
        )
        .with_panel(graph("Events a second, by kind", "As watches give them.", rate("collector_events", "kind")))
        .with_panel(graph("Errors a second", "By reason.", rate("collector_errors", "reason"), stacked=True))
    )
