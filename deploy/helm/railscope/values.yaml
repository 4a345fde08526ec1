image:
  # Build it from the Dockerfile, and push it where the nodes can pull it.
  repository: railscope
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The TCP port on every node. Probes use UDP 14791 on the rails.
port: 14791
# The verdict that the fabric is designed to have, such as full_mesh.
expect: ""
extraArgs: []

rdma:
  # A device plugin's resources that give a pod every rail without taking one from jobs,
  # such as {rdma/hca_shared_devices_a: 1}. With none, the container must be privileged,
  # as nothing else opens a host's devices to it. It is never root.
  resources: {}

# A secret with web.yml and peer.yml, and the files that they name, for TLS and authentication.
tlsSecret: ""

resources:
  requests: {cpu: 10m, memory: 48Mi}
  limits: {memory: 256Mi}
# Select the GPU nodes: any other would be a peer with no rails.
nodeSelector: {}
affinity: {}
tolerations:
  - {operator: Exists, effect: NoSchedule}
priorityClassName: ""
maxUnavailable: 10%

# One pod that reads all nodes, maps the fabric and names each fault once.
fleet:
  enabled: true
  extraArgs: []
  # The text of --fabric.names: an address or a network, and a switch's name, on each line.
  names: ""
  # It needs about 1Gi for 4,096 nodes of 8 rails.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  nodeSelector: {}
  tolerations: []

# These two need the Prometheus operator.
podMonitor:
  enabled: true
  labels: {}
  interval: 30s
  # More settings of the endpoint, such as scheme and tlsConfig.
  endpoint: {}
prometheusRule:
  enabled: true
  labels: {}

# ConfigMaps for Grafana's sidecar.
dashboards:
  enabled: true
  labels: {grafana_dashboard: "1"}
