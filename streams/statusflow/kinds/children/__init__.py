"""What Pods, controllers, claims, Nodes and Events tell the roots that they explain."""
