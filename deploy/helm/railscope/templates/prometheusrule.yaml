{{- if .Values.prometheusRule.enabled }}
{{- range list "rules" "alerts" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "railscope.metadata" (list $ (printf "-%s" .) $.Values.prometheusRule.labels) }}
spec: {{- $.Files.Get (printf "files/railscope.%s.yml" .) | nindent 2 }}
{{- end }}
{{- end }}
