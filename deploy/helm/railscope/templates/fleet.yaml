{{- if .Values.fleet.enabled }}
{{- /* Its pod must not match the selectors of the nodes, or it would be taken for a peer. */}}
{{- $labels := dict "app.kubernetes.io/name" "railscope-fleet" "app.kubernetes.io/instance" .Release.Name }}
apiVersion: apps/v1
kind: Deployment
{{ include "railscope.metadata" (list . "-fleet" dict) }}
spec:
  replicas: 1
  {{- if .Values.fleet.stateClaim }}
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      # The names are read at the start, so a change must restart it.
      annotations: {checksum/names: {{ sha256sum .Values.fleet.names | quote }}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.fleet.nodeSelector }}
      tolerations: {{ toJson .Values.fleet.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: fleet
          image: {{ printf "%s:%s" .Values.image.repository (toString .Values.image.tag) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - fleet
            - --serve
            - --state.file=/var/lib/railscope-fleet/state.json
            {{- include "railscope.peers" . | trim | nindent 12 }}
            {{- with .Values.expect }}
            - --fabric.expect={{ . }}
            {{- end }}
            {{- if .Values.fleet.names }}
            - --fabric.names=/etc/railscope-fleet/names
            {{- end }}
            {{- if .Values.tlsSecret }}
            - --web.config.file=/etc/railscope/web.yml
            - --peer.http-config=/etc/railscope/peer.yml
            {{- end }}
            {{- range .Values.fleet.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: web, containerPort: 14792, protocol: TCP}
          readinessProbe: {tcpSocket: {port: web}}
          livenessProbe: {tcpSocket: {port: web}, periodSeconds: 30}
          resources: {{ toJson .Values.fleet.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            {{- if .Values.fleet.names }}
            - {name: names, mountPath: /etc/railscope-fleet, readOnly: true}
            {{- end }}
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /etc/railscope, readOnly: true}
            {{- end }}
            - {name: state, mountPath: /var/lib/railscope-fleet}
      volumes:
        {{- if .Values.fleet.names }}
        - {name: names, configMap: {name: {{ include "railscope.name" . }}-names}}
        {{- end }}
        {{- with .Values.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.fleet.stateClaim }}
        - {name: state, persistentVolumeClaim: {claimName: {{ quote . }}}}
        {{- else }}
        - {name: state, emptyDir: {}}
        {{- end }}
---
apiVersion: v1
kind: Service
{{ include "railscope.metadata" (list . "-fleet" dict) }}
spec:
  selector: {{ toJson $labels }}
  ports:
    - {name: web, port: 14792, targetPort: web}
{{- if .Values.fleet.names }}
---
apiVersion: v1
kind: ConfigMap
{{ include "railscope.metadata" (list . "-names" dict) }}
data:
  names: {{ quote .Values.fleet.names }}
{{- end }}
{{- if include "railscope.wanted" (list . .Values.podMonitor.enabled "PodMonitor") }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "railscope.metadata" (list . "-fleet" (merge dict .Values.podMonitor.labels .Values.operatorLabels)) }}
spec:
  selector:
    matchLabels: {{ toJson $labels }}
  podMetricsEndpoints:
    - {{ toJson (mergeOverwrite (dict "port" "web" "interval" .Values.podMonitor.interval) .Values.podMonitor.endpoint) }}
{{- end }}
{{- end }}
