"""The references that several rules follow."""

from statusflow.diagnosis.inputs import Reference
from statusflow.kinds.children.pod_fields import PodSpec, read_spec
from statusflow.kinds.declaration import NODE, POD, Reads

POD_TO_NODE = Reference(POD, NODE, lambda event: [read_spec(event).node_name], Reads(spec=[PodSpec]))
