{{- if include "railscope.wanted" (list . .Values.prometheusRule.enabled "PrometheusRule") }}
{{- range list "rules" "alerts" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "railscope.metadata" (list $ (printf "-%s" .) (merge dict $.Values.prometheusRule.labels $.Values.operatorLabels)) }}
spec: {{- $.Files.Get (printf "files/railscope.%s.yml" .) | nindent 2 }}
{{- end }}
{{- end }}
