{{/* A service's name has no dot, and starts with a letter. */}}
{{- define "railscope.name" -}}
{{- $name := replace "." "-" .Release.Name -}}
{{- if not (regexMatch "^[a-z]" $name) }}{{ $name = printf "railscope-%s" $name }}{{ end -}}
{{- ternary $name (printf "%s-railscope" $name) (contains "railscope" $name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{/* Takes the root, an "enabled" value and a kind. It is empty unless that kind is to be made. */}}
{{- define "railscope.wanted" -}}
{{- $enabled := index . 1 -}}
{{- if eq (toString $enabled) "auto" }}{{ $enabled = (index . 0).Capabilities.APIVersions.Has (printf "monitoring.coreos.com/v1/%s" (index . 2)) }}{{ end -}}
{{- if $enabled }}true{{ end -}}
{{- end -}}

{{- define "railscope.peers" -}}
{{- range .Values.peers }}
- {{ printf "--peer=%s:%v" . $.Values.port | quote }}
{{- else }}
- --peer.dns={{ include "railscope.name" . }}.{{ .Release.Namespace }}.svc:{{ .Values.port }}
{{- end }}
{{- end -}}

{{/* Terms are alternatives, so each must keep the pod off a node whose driver is being loaded. */}}
{{- define "railscope.affinity" -}}
{{- $loaded := dict "key" "network.nvidia.com/operator.mofed.wait" "operator" "NotIn" "values" (list "true") -}}
{{- $affinity := deepCopy (default dict .Values.affinity) -}}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
{{- $terms := list -}}
{{- range dig "nodeAffinity" $required "nodeSelectorTerms" (list dict) $affinity -}}
{{- $terms = append $terms (set . "matchExpressions" (append (default list .matchExpressions) $loaded)) -}}
{{- end -}}
{{- toJson (mergeOverwrite $affinity (dict "nodeAffinity" (dict $required (dict "nodeSelectorTerms" $terms)))) -}}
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
