"""LLM services: Cloudpods' own, and Kubernetes Pods that opt in to the same rules."""

from statusflow.resolvers.llm import cloudpods, pod

KINDS = [*cloudpods.KINDS, pod.KIND]
