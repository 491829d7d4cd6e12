"""LLM services: Cloudpods' own, and Kubernetes Pods that opt in to the same rules."""
