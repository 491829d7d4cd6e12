"""What is read from Pods, controllers, claims, Nodes and Events to explain the roots that they belong to."""
