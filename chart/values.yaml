# The image of the operator and, unless runner.image is set, of runners and the demo.
image: lastcall.local/lastcall:dev
imagePullPolicy: IfNotPresent
imagePullSecrets: []  # names; they must also exist wherever drills run

replicas: 2
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}
nodeSelector: {}
tolerations: []
priorityClassName: ""

crds:
  install: true  # they stay when the release is uninstalled

# One-namespace mode: audit only this namespace, and hold no cluster-wide right.
# Cluster profiles and demo drills are then off.
watchNamespace: ""

drills:
  namespaces: []  # where workload drills are on; read docs/security.md first
  copyNamespaces: []  # where private copies may be drilled
  deployNamespaces: []  # where real deploys may be measured under load
  logNamespaces: []  # where drills may read the logs of workloads that opt in, to count jobs
  demo: true  # makes the namespace RELEASE-demo
  maxConcurrent: 2  # in the whole cluster
  maxMeasured: 5  # deploys that are measured at a time
  maxRate: 500  # requests per second
  maxSeconds: 900

# Print the audit's errors and warnings at `kubectl apply`. It never refuses or changes an object.
admission:
  enabled: false
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

metrics:
  teamLabel: ""  # the label or annotation, of a workload or its namespace, that names its team
  byWorkload: false  # a few series for each workload that has findings or is measured, with its namespace and name

# The pods that drills make. Each key is optional:
# image, pullSecrets, serviceAccount, labels, resources, tolerations.
runner: {}
