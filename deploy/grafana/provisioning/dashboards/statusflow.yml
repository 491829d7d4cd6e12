apiVersion: 1
providers:
  - name: statusflow
    type: file
    options:
      path: /etc/grafana/dashboards
