"""Names the RPCs that the page may call."""

from collections.abc import Mapping

from google.protobuf.descriptor import MethodDescriptor

from ynp.v1 import service_pb2

# A Watch call would hold one of the six connections that a browser allows itself.
RPCS: Mapping[str, MethodDescriptor] = {
    method.name: method
    for method in service_pb2.DESCRIPTOR.services_by_name["ProfilerService"].methods
    if not method.name.startswith("Watch")
}
