{{- /* The parentheses allow for `helm upgrade --reuse-values` from a release that had no such value. */}}
{{- if (.Values.admission).enabled }}
{{- $name := printf "%s-admission" .Release.Name }}
{{- $tls := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $tls }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $ca := genCA $name 3650 }}
{{- $signed := genSignedCert $host nil (list $host) 3650 $ca }}
{{- $tls = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $signed.Cert) "tls.key" (b64enc $signed.Key) }}
{{- end }}
# The kubelet mounts it. The operator has no right to read a Secret.
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lastcall.labels" . | nindent 4 }}
data: {{- toYaml $tls | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lastcall.labels" . | nindent 4 }}
spec:
  selector: {{- include "lastcall.labels" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: admission}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}.{{ .Release.Namespace }}
  labels: {{- include "lastcall.labels" . | nindent 4 }}
webhooks:
  - name: audit.lastcall.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      caBundle: {{ index $tls "ca.crt" }}
      service: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}, path: /audit}
    {{- with .Values.watchNamespace }}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}
    {{- else }}
    namespaceSelector: {{- toYaml .Values.admission.namespaceSelector | nindent 6 }}
    {{- end }}
    objectSelector:
      matchExpressions:
        - {key: lastcall.dev/run, operator: DoesNotExist}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets], operations: [CREATE, UPDATE]}
      - {apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [rollouts], operations: [CREATE, UPDATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE, UPDATE]}
      - {apiGroups: [policy], apiVersions: [v1], resources: [poddisruptionbudgets], operations: [CREATE, UPDATE]}
{{- end }}
