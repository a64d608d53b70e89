apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lastcall.labels" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lastcall.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "lastcall.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "lastcall.labels" . | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      enableServiceLinks: false
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "lastcall.labels" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ .Values.image | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args: [operator]
          env:
            - name: LASTCALL_POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - {name: LASTCALL_NAME, value: {{ .Release.Name | quote }}}
            - {name: LASTCALL_HOST, value: "*"}
            {{- with .Values.watchNamespace }}
            - {name: LASTCALL_WATCH_NAMESPACE, value: {{ quote . }}}
            {{- end }}
            {{- with include "lastcall.demoNamespace" . }}
            - {name: LASTCALL_DEMO_NAMESPACE, value: {{ quote . }}}
            {{- end }}
            - {name: LASTCALL_MAX_CONCURRENT, value: {{ .Values.drills.maxConcurrent | int | quote }}}
            - {name: LASTCALL_MAX_MEASURED, value: {{ .Values.drills.maxMeasured | default 5 | int | quote }}}
            - {name: LASTCALL_MAX_RATE, value: {{ .Values.drills.maxRate | int | quote }}}
            - {name: LASTCALL_MAX_SECONDS, value: {{ .Values.drills.maxSeconds | int | quote }}}
            - {name: LASTCALL_RUNNER, value: {{ .Values.runner | toJson | quote }}}
            {{- if not .Values.watchNamespace }}
            - {name: LASTCALL_WAITING_PRIORITY_CLASS, value: {{ .Release.Name }}-waiting}
            {{- end }}
            {{- with (.Values.metrics).teamLabel }}
            - {name: LASTCALL_TEAM_LABEL, value: {{ quote . }}}
            {{- end }}
            {{- if (.Values.metrics).byWorkload }}
            - {name: LASTCALL_WORKLOAD_METRICS, value: "true"}
            {{- end }}
            {{- if (.Values.admission).enabled }}
            - {name: LASTCALL_ADMISSION_CERTIFICATES, value: /etc/lastcall/admission}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
          {{- if (.Values.admission).enabled }}
            - {name: admission, containerPort: 8443}
          volumeMounts:
            - {name: admission, mountPath: /etc/lastcall/admission, readOnly: true}
          lifecycle:
            preStop:
              {{- if semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version }}
              sleep: {seconds: 3}
              {{- else }}
              exec: {command: [sleep, "3"]}
              {{- end }}
          {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- if (.Values.admission).enabled }}
      volumes:
        - name: admission
          secret: {secretName: {{ .Release.Name }}-admission}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lastcall.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "lastcall.labels" . | nindent 6 }}
{{- if not .Values.watchNamespace }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ .Release.Name }}-waiting
  labels: {{- include "lastcall.labels" . | nindent 4 }}
description: Load runners that wait for a deploy. They give their room to any other pod.
# Below the default of 0, and above the -10 under which the Cluster Autoscaler adds no node.
value: -1
preemptionPolicy: Never
{{- end }}
