"""The dashboard of statusflow itself."""

from deploy.grafana.panels import board, graph, listing, number, row

WORKERS = "count(statusflow_partitions) or 0 * max(statusflow_serve_direct)"
UNOWNED = "max(statusflow_partitions) - (count(count by (partition) (statusflow_partition_owned)) or vector(0))"


def rate(counter, by):
    return {f"{{{{{by}}}}}": f"sum by ({by}) (rate(statusflow_{counter}_total[$__rate_interval]))"}


def latency(share):
    buckets = "rate(statusflow_change_latency_seconds_bucket[$__rate_interval])"
    return f"histogram_quantile({share}, sum by (le) ({buckets}))"


def each_worker(query):
    return {"{{instance}}": query}


def of_engines(query):
    """For a metric that every process has, whatever the job of the workers or of `serve --direct` is called."""
    return each_worker(f"{query} and on (job, instance) (statusflow_partitions or statusflow_serve_direct)")


def dashboard():
    rejected = "round(sum(increase(statusflow_dead_letters_total[1h])))"
    # A quiet cluster sends no events, but what watches it still hears it.
    heard = "statusflow_cluster_last_heard_timestamp_seconds or statusflow_collector_last_heard_timestamp_seconds > 0"
    silence = f"time() - max by (cluster) ({heard})"
    watches = "max by (cluster, group, kind) (statusflow_collector_watch_up)"
    return (
        board("pipeline", "Whether statusflow keeps up, and hears every cluster.")
        .with_row(row("Now"))
        .with_panel(number("Workers", "The workers that Prometheus can scrape. `serve --direct` needs none.", WORKERS))
        .with_panel(number("Unowned partitions", "Their roots are missing from all sums.", UNOWNED, alarm="red"))
        .with_panel(number("Lag", "Records that wait, in all topics.", "sum(statusflow_lag_records)"))
        .with_panel(number("Table rows", "One for each object and each root.", "sum(statusflow_table_rows)"))
        .with_panel(number("Rejected in an hour", "The dead-letters topic says where.", rejected, alarm="orange"))
        .with_panel(number("Longest silence", "Of any cluster.", f"max({silence})", unit="s"))
        .with_row(row("Flow through the workers"))
        .with_panel(graph("Events a second", "Input, by outcome.", rate("events", "outcome"), stacked=True))
        .with_panel(graph("Facts a second", "An old fact is dropped.", rate("facts", "outcome"), stacked=True))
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
            listing("Clusters", "Time since each one was last heard.", silence, "silent for", unit="s", width=8)
        )
        .with_row(row("Each worker"))
        .with_panel(
            graph(
                "Owned partitions",
                "The total should stay constant.",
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
                of_engines("rate(process_cpu_seconds_total[$__rate_interval])"),
                unit="percentunit",
            )
        )
        .with_panel(graph("Memory", "Resident.", of_engines("process_resident_memory_bytes"), unit="bytes"))
        .with_row(row("Watches"))
        .with_panel(
            graph(
                "Watches that are down",
                "The log names them. Empty without `statusflow collect` or `serve --direct`.",
                {"{{cluster}}": f"sum by (cluster) (1 - {watches})"},
            )
        )
        .with_panel(graph("Events a second, by kind", "As watches give them.", rate("collector_events", "kind")))
        .with_panel(graph("Errors a second", "By reason.", rate("collector_errors", "reason"), stacked=True))
    )
