"""Kubeflow's training jobs, its notebooks and its Spark operator."""
