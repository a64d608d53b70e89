# Written by scripts/generate. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: lastcall-demo
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastcall-auditor
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
rules:
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  - daemonsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - argoproj.io
  resources:
  - rollouts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  - cronjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - namespaces
  - services
  - configmaps
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - lastcall.dev
  resources:
  - routinglags
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - keda.sh
  resources:
  - scaledobjects
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - httproutes
  - grpcroutes
  - gateways
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - projectcontour.io
  resources:
  - httpproxies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - route.openshift.io
  resources:
  - routes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - networking.istio.io
  resources:
  - virtualservices
  - destinationrules
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - gateway.envoyproxy.io
  resources:
  - backendtrafficpolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - linkerd.io
  resources:
  - serviceprofiles
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - traefik.io
  resources:
  - middlewares
  - ingressroutes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - elbv2.k8s.aws
  resources:
  - targetgroupbindings
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cloud.google.com
  resources:
  - backendconfigs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - networking.gke.io
  resources:
  - gcpbackendpolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - create
  - list
  - watch
- apiGroups:
  - openreports.io
  resources:
  - reports
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - lastcall.dev
  resources:
  - resilienceprofiles
  verbs:
  - list
  - watch
- apiGroups:
  - lastcall.dev
  resources:
  - resiliencedrills
  verbs:
  - get
  - list
  - watch
  - create
  - delete
- apiGroups:
  - lastcall.dev
  resources:
  - drillrecords
  - shutdownhistories
  verbs:
  - list
  - watch
  - create
  - patch
- apiGroups:
  - lastcall.dev
  resources:
  - routinglags
  verbs:
  - create
  - patch
- apiGroups:
  - lastcall.dev
  resources:
  - resilienceprofiles/status
  - resiliencedrills/status
  - drillrecords/status
  - shutdownhistories/status
  verbs:
  - patch
- apiGroups:
  - lastcall.dev
  resources:
  - clusterresilienceprofiles
  verbs:
  - list
  - watch
- apiGroups:
  - lastcall.dev
  resources:
  - clusterresilienceprofiles/status
  verbs:
  - patch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastcall-driller
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
rules:
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  - daemonsets
  verbs:
  - patch
- apiGroups:
  - ''
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
  - delete
- apiGroups:
  - ''
  resources:
  - pods/attach
  verbs:
  - get
  - create
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - resourcequotas
  - limitranges
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastcall-deploy-watcher
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
rules:
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
  - delete
- apiGroups:
  - ''
  resources:
  - pods/attach
  verbs:
  - get
  - create
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - resourcequotas
  - limitranges
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastcall-log-reader
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
rules:
- apiGroups:
  - ''
  resources:
  - pods/log
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastcall-copy-driller
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
rules:
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
  - delete
- apiGroups:
  - ''
  resources:
  - pods/attach
  verbs:
  - get
  - create
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - resourcequotas
  - limitranges
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - create
- apiGroups:
  - apps
  resources:
  - deployments
  resourceNames:
  - lastcall-copy
  verbs:
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - services
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - services
  resourceNames:
  - lastcall-copy
  verbs:
  - delete
- apiGroups:
  - apps
  resources:
  - replicasets
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - replicationcontrollers
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - persistentvolumeclaims
  verbs:
  - get
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - list
  - create
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  resourceNames:
  - lastcall-copy
  verbs:
  - delete
- apiGroups:
  - cilium.io
  resources:
  - ciliumnetworkpolicies
  verbs:
  - list
- apiGroups:
  - projectcalico.org
  - crd.projectcalico.org
  resources:
  - networkpolicies
  verbs:
  - list
- apiGroups:
  - security.istio.io
  resources:
  - authorizationpolicies
  - peerauthentications
  - requestauthentications
  verbs:
  - list
- apiGroups:
  - networking.istio.io
  resources:
  - sidecars
  - envoyfilters
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastcall-view
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - lastcall.dev
  resources:
  - resilienceprofiles
  - resiliencedrills
  - drillrecords
  - shutdownhistories
  - routinglags
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastcall-edit
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
rules:
- apiGroups:
  - lastcall.dev
  resources:
  - resilienceprofiles
  - resiliencedrills
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastcall-drill-recorder
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
rules:
- apiGroups:
  - lastcall.dev
  resources:
  - drillrecords
  - routinglags
  verbs:
  - list
  - create
  - patch
- apiGroups:
  - lastcall.dev
  resources:
  - drillrecords/status
  verbs:
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastcall-cluster-profile-reader
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
rules:
- apiGroups:
  - lastcall.dev
  resources:
  - clusterresilienceprofiles
  verbs:
  - get
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lastcall-auditor
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: lastcall-auditor
subjects:
- kind: ServiceAccount
  name: lastcall
  namespace: lastcall-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lastcall
  namespace: lastcall-system
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: lastcall
      app.kubernetes.io/instance: lastcall
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lastcall
        app.kubernetes.io/instance: lastcall
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '8080'
    spec:
      serviceAccountName: lastcall
      enableServiceLinks: false
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: lastcall
            app.kubernetes.io/instance: lastcall
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: operator
        image: lastcall.local/lastcall:dev
        imagePullPolicy: IfNotPresent
        args:
        - operator
        env:
        - name: LASTCALL_POD
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: LASTCALL_NAME
          value: lastcall
        - name: LASTCALL_HOST
          value: '*'
        - name: LASTCALL_DEMO_NAMESPACE
          value: lastcall-demo
        - name: LASTCALL_MAX_CONCURRENT
          value: '2'
        - name: LASTCALL_MAX_MEASURED
          value: '5'
        - name: LASTCALL_MAX_RATE
          value: '500'
        - name: LASTCALL_MAX_SECONDS
          value: '900'
        - name: LASTCALL_RUNNER
          value: '{}'
        - name: LASTCALL_WAITING_PRIORITY_CLASS
          value: lastcall-waiting
        ports:
        - name: metrics
          containerPort: 8080
        startupProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 120
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lastcall
  namespace: lastcall-system
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: lastcall
      app.kubernetes.io/instance: lastcall
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: lastcall-waiting
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
description: Load runners that wait for a deploy. They give their room to any other pod.
value: -1
preemptionPolicy: Never
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lastcall-leader
  namespace: lastcall-system
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  resourceNames:
  - lastcall
  verbs:
  - get
  - update
- apiGroups:
  - ''
  resources:
  - configmaps
  resourceNames:
  - lastcall-freeze
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lastcall-demo
  namespace: lastcall-demo
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
rules:
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  - daemonsets
  verbs:
  - patch
- apiGroups:
  - ''
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
  - delete
- apiGroups:
  - ''
  resources:
  - pods/attach
  verbs:
  - get
  - create
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - resourcequotas
  - limitranges
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - create
  - delete
- apiGroups:
  - ''
  resources:
  - services
  verbs:
  - create
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lastcall-leader
  namespace: lastcall-system
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: lastcall-leader
subjects:
- kind: ServiceAccount
  name: lastcall
  namespace: lastcall-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lastcall-demo
  namespace: lastcall-demo
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: lastcall-demo
subjects:
- kind: ServiceAccount
  name: lastcall
  namespace: lastcall-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lastcall
  namespace: lastcall-system
  labels:
    app.kubernetes.io/name: lastcall
    app.kubernetes.io/instance: lastcall
