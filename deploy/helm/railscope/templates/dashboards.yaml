{{- if .Values.dashboards.enabled }}
{{- range $path, $content := .Files.Glob "files/*.json" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "railscope.metadata" (list $ (base $path | trimPrefix "railscope" | trimSuffix ".json") $.Values.dashboards.labels) }}
data:
  {{ base $path }}: |
    {{- toString $content | trim | nindent 4 }}
{{- end }}
{{- end }}
