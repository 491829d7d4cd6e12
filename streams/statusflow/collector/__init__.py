"""Where events come from: files, and Kubernetes API servers."""
