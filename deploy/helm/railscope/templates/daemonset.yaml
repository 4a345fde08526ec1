apiVersion: apps/v1
kind: DaemonSet
{{ include "railscope.metadata" (list . "" dict) }}
spec:
  selector:
    matchLabels: {{- include "railscope.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: {{ .Values.maxUnavailable }}
  template:
    metadata:
      labels: {{- include "railscope.selector" . | nindent 8 }}
    spec:
      # The rails' interfaces, routes and counters are in the host's namespace.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      enableServiceLinks: false # a service called railscope would set RAILSCOPE_ variables
      terminationGracePeriodSeconds: 5
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ include "railscope.affinity" . }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: {{ not .Values.rdma.ipcLock }}
        runAsUser: {{ ternary 0 65534 .Values.rdma.ipcLock }}
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: railscope
          image: {{ printf "%s:%s" .Values.image.repository (toString .Values.image.tag) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --node.name=$(NODE_NAME)
            - --web.listen-address=:{{ .Values.port }}
            {{- include "railscope.peers" . | trim | nindent 12 }}
            {{- with .Values.expect }}
            - --fabric.expect={{ . }}
            {{- end }}
            {{- if .Values.tlsSecret }}
            - --web.config.file=/etc/railscope/web.yml
            - --peer.http-config=/etc/railscope/peer.yml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - {name: web, containerPort: {{ .Values.port }}, protocol: TCP}
          # A plain connection needs no certificate.
          readinessProbe: {tcpSocket: {port: web}}
          livenessProbe: {tcpSocket: {port: web}, periodSeconds: 30}
          resources: {{ toJson (mergeOverwrite (deepCopy .Values.resources) (dict "limits" .Values.rdma.resources)) }}
          securityContext:
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]{{ if .Values.rdma.ipcLock }}, add: [IPC_LOCK]{{ end }}}
            {{- if .Values.rdma.resources }}
            allowPrivilegeEscalation: false
            {{- else }}
            privileged: true
            {{- end }}
          {{- with .Values.tlsSecret }}
          volumeMounts:
            - {name: tls, mountPath: /etc/railscope, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: {{ quote . }}}}
          {{- end }}
