{{- define "railscope.name" -}}
{{- ternary .Release.Name (printf "%s-railscope" .Release.Name) (contains "railscope" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{- define "railscope.selector" -}}
app.kubernetes.io/name: railscope
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes the root, a suffix for the name, and more labels. */}}
{{- define "railscope.metadata" -}}
{{- $root := index . 0 -}}
metadata:
  name: {{ include "railscope.name" $root }}{{ index . 1 }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "railscope.selector" $root | nindent 4 }}
    app.kubernetes.io/managed-by: {{ $root.Release.Service }}
    {{- with index . 2 }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end -}}
