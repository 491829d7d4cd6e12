# For docker-compose.yml. Elsewhere, scrape each process by itself, never through a load balancer.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: statusflow-worker
    # The service's name has an address for each replica.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 6066
        refresh_interval: 10s

  - job_name: statusflow-serve
    static_configs:
      - targets: ["serve:8080"]

  - job_name: statusflow-notify
    static_configs:
      - targets: ["notify:6068"]
