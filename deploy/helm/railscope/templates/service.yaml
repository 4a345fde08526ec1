# Its DNS name lists every node, and is the list of peers.
apiVersion: v1
kind: Service
{{ include "railscope.metadata" (list . "" dict) }}
spec:
  clusterIP: None
  # A node that is down stays in the list, so that it is reported and the pairs do not shift.
  publishNotReadyAddresses: true
  selector: {{- include "railscope.selector" . | nindent 4 }}
  ports:
    - {name: web, port: {{ .Values.port }}, targetPort: web}
