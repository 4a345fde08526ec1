{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "railscope.metadata" (list . "" .Values.podMonitor.labels) }}
spec:
  selector:
    matchLabels: {{- include "railscope.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - {{ toJson (mergeOverwrite (dict "port" "web" "interval" .Values.podMonitor.interval) .Values.podMonitor.endpoint) }}
{{- end }}
