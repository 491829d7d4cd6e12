apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
makeIPTablesUtilChains: false
runtimeRequestTimeout: 10m
# Only the API server has the key of this certificate.
authentication: {x509: {clientCAFile: /node/ca.crt}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# Nothing answers there, but without an address each Pod gets a Warning.
clusterDNS: [10.96.0.10]
# A watch has one second to start, which is too short under emulation.
configMapAndSecretChangeDetectionStrategy: Get
