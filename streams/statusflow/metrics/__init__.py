"""What Prometheus and Kubernetes probes see."""
