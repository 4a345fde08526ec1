{{- if include "railscope.wanted" (list . .Values.podMonitor.enabled "PodMonitor") }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "railscope.metadata" (list . "" (merge dict .Values.podMonitor.labels .Values.operatorLabels)) }}
spec:
  selector:
    matchLabels: {{- include "railscope.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - {{ toJson (mergeOverwrite (dict "port" "web" "interval" .Values.podMonitor.interval) .Values.podMonitor.endpoint) }}
{{- end }}
