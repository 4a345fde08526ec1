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
# Host lists without commas, such as ["gpu[0001-5000]"]. They take the place of the service's
# DNS name, whose answer holds about 4,000 nodes at most.
peers: []
extraArgs: []

rdma:
  # A device plugin's resources that give a pod every rail without taking one from jobs,
  # such as {rdma/hca_shared_devices_a: 1}. With none, the container must be privileged,
  # as nothing else opens a host's devices to it.
  resources: {}
  # Set this where the runtime lets a container lock under 8 MiB, and the pods report probe_unavailable.
  # The container then has IPC_LOCK, and runs as root, without which that has no effect.
  ipcLock: false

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
  # A PersistentVolumeClaim for the map, its ids and the episodes. Without one they outlast the container, and not the pod.
  stateClaim: ""
  # It needs about 2.5Gi for 4,096 nodes of 8 rails.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  nodeSelector: {}
  tolerations: []

# Labels by which the Prometheus operator selects the next two. kube-prometheus-stack
# ignores them without {release: NAME}, where NAME is that of its own release.
operatorLabels: {}
# With auto, these two are made if the cluster has the operator's CRDs. helm template cannot tell, and needs true.
podMonitor:
  enabled: auto
  labels: {}
  interval: 30s
  # More settings of the endpoint, such as scheme and tlsConfig.
  endpoint: {}
prometheusRule:
  enabled: auto
  labels: {}

# ConfigMaps for Grafana's sidecar.
dashboards:
  enabled: true
  labels: {grafana_dashboard: "1"}
