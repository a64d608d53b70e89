{{- $scope := .Values.watchNamespace }}
{{- $scopeKind := ternary "ClusterRole" "Role" (empty $scope) }}
{{- $demo := include "lastcall.demoNamespace" . }}
{{- define "lastcall.runnerRules" }}
  - {apiGroups: [batch], resources: [jobs], verbs: [create, delete]}
  - {apiGroups: [""], resources: [pods/attach], verbs: [get, create]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [""], resources: [resourcequotas, limitranges], verbs: [list]}
{{- end }}
{{- define "lastcall.drillerRules" }}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  {{- include "lastcall.runnerRules" . }}
{{- end }}
{{ include "lastcall.role" (list . "auditor" $scope) }}
rules:
  {{- include "lastcall.auditedKinds" . }}
  - {apiGroups: [""], resources: [events], verbs: [create, list, watch]}
  - {apiGroups: [openreports.io], resources: [reports], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [lastcall.dev], resources: [resilienceprofiles], verbs: [list, watch]}
  - {apiGroups: [lastcall.dev], resources: [resiliencedrills], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [lastcall.dev], resources: [drillrecords, shutdownhistories], verbs: [list, watch, create, patch]}
  - {apiGroups: [lastcall.dev], resources: [routinglags], verbs: [create, patch]}
  - apiGroups: [lastcall.dev]
    resources: [resilienceprofiles/status, resiliencedrills/status, drillrecords/status, shutdownhistories/status]
    verbs: [patch]
  {{- if not $scope }}
  - {apiGroups: [lastcall.dev], resources: [clusterresilienceprofiles], verbs: [list, watch]}
  - {apiGroups: [lastcall.dev], resources: [clusterresilienceprofiles/status], verbs: [patch]}
  # To give a copy a priority at which it preempts no pod.
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
  {{- end }}
---
{{ include "lastcall.binding" (list . "auditor" $scope $scopeKind) }}
---
{{ include "lastcall.role" (list . "leader" .Release.Namespace) }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ .Release.Name | quote }}]
    verbs: [get, update]
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ .Release.Name }}-freeze], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
---
{{ include "lastcall.binding" (list . "leader" .Release.Namespace "Role") }}
---
{{ include "lastcall.role" (list . "driller" $scope) }}
rules:
  {{- include "lastcall.drillerRules" . }}
---
{{ include "lastcall.role" (list . "deploy-watcher" $scope) }}
rules:
  {{- include "lastcall.runnerRules" . }}
---
{{ include "lastcall.role" (list . "log-reader" $scope) }}
rules:
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
{{ include "lastcall.role" (list . "copy-driller" $scope) }}
rules:
  {{- include "lastcall.runnerRules" . }}
  - {apiGroups: [apps], resources: [deployments], verbs: [create]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: [lastcall-copy], verbs: [patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [create]}
  - {apiGroups: [""], resources: [services], resourceNames: [lastcall-copy], verbs: [delete]}
  # To make sure that nothing live selects the copy's pods, and that they share no single-writer volume.
  - {apiGroups: [apps], resources: [replicasets], verbs: [list]}
  - {apiGroups: [""], resources: [replicationcontrollers], verbs: [list]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
  # The copy's second fence, and the policies that select it or no longer do.
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, create]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], resourceNames: [lastcall-copy], verbs: [delete]}
  - {apiGroups: [cilium.io], resources: [ciliumnetworkpolicies], verbs: [list]}
  - {apiGroups: [projectcalico.org, crd.projectcalico.org], resources: [networkpolicies], verbs: [list]}
  - {apiGroups: [security.istio.io], resources: [authorizationpolicies, peerauthentications, requestauthentications], verbs: [list]}
  - {apiGroups: [networking.istio.io], resources: [sidecars, envoyfilters], verbs: [list]}
{{- $bound := dict "driller" .Values.drills.namespaces "copy-driller" .Values.drills.copyNamespaces "deploy-watcher" .Values.drills.deployNamespaces "log-reader" .Values.drills.logNamespaces }}
{{- range $role, $namespaces := $bound }}
{{- range $namespaces }}
{{- if and $scope (ne . $scope) }}
{{- fail (printf "drills are turned on in %s, but watchNamespace is %s" . $scope) }}
{{- end }}
---
{{ include "lastcall.binding" (list $ $role . $scopeKind) }}
{{- end }}
{{- end }}
{{- if $demo }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $demo }}
  labels:
    {{- include "lastcall.labels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: restricted
---
{{ include "lastcall.role" (list . "demo" $demo) }}
rules:
  {{- include "lastcall.drillerRules" . }}
  - {apiGroups: [apps], resources: [deployments], verbs: [create, delete]}
  - {apiGroups: [""], resources: [services], verbs: [create, delete]}
---
{{ include "lastcall.binding" (list . "demo" $demo "Role") }}
{{- end }}
{{- if not $scope }}
---
{{ include "lastcall.role" (list . "view" "") }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [lastcall.dev]
    resources: [resilienceprofiles, resiliencedrills, drillrecords, shutdownhistories, routinglags]
    verbs: [get, list, watch]
---
{{ include "lastcall.role" (list . "edit" "") }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [lastcall.dev]
    resources: [resilienceprofiles, resiliencedrills]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# With this, the CLI records its verdicts and measured lags. Its holder can also forge one.
{{ include "lastcall.role" (list . "drill-recorder" "") }}
rules:
  - {apiGroups: [lastcall.dev], resources: [drillrecords, routinglags], verbs: [list, create, patch]}
  - {apiGroups: [lastcall.dev], resources: [drillrecords/status], verbs: [patch]}
---
# Teams are judged by these, and `lastcall audit --cluster` needs them to give the operator's findings.
{{ include "lastcall.role" (list . "cluster-profile-reader" "") }}
rules:
  - {apiGroups: [lastcall.dev], resources: [clusterresilienceprofiles], verbs: [get, list]}
{{- end }}
