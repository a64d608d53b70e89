no profile asks: {finds: nothing}
none: {profile: &required {breaker: {required: true}}, finds: error, says: none that can open}
a worker: {profile: *required, service: null, finds: nothing}
Istio: {profile: *required, others: [{kind: DestinationRule, spec: {trafficPolicy: &eject {outlierDetection: {}}}}], finds: nothing}
Istio, for the whole mesh:
  profile: *required
  others: [{kind: DestinationRule, metadata: {namespace: istio-system}, spec: {host: "*.local", trafficPolicy: *eject}}]
  finds: nothing
Istio, for another subset:
  profile: *required
  others: [{kind: DestinationRule, spec: {subsets: [{name: v2, labels: {version: v2}, trafficPolicy: *eject}]}}]
  finds: error
  says: none that can open
one that cannot open:
  profile: *required
  others: [{kind: DestinationRule, spec: {trafficPolicy: {outlierDetection: {consecutive5xxErrors: 0}}}}]
  finds: error
  says: none that can open
Envoy Gateway, on the Gateway:
  profile: *required
  httpRoute: {}
  others: [{kind: BackendTrafficPolicy, spec: {targetRefs: [{kind: Gateway, name: edge}], circuitBreaker: {}}}]
  finds: nothing
Linkerd:
  {profile: *required, service: {metadata: {annotations: {balancer.linkerd.io/failure-accrual: consecutive}}}, finds: nothing}
Traefik:
  profile: *required
  others:
    - &ingress {kind: Ingress, metadata: {annotations: {traefik.ingress.kubernetes.io/router.middlewares: default-web@kubernetescrd}}}
    - {kind: Middleware, spec: {circuitBreaker: {expression: NetworkErrorRatio() > 0.5}}}
  finds: nothing
a Middleware that is not in the input: {profile: *required, others: [*ingress], finds: unknown, says: Middleware default-web was not read}
Resilience4j: {profile: *required, env: {RESILIENCE4J_CIRCUITBREAKER_INSTANCES_DB_FAILURERATETHRESHOLD: 50}, finds: nothing}
the profile's variable is missing: {profile: &named {breaker: {required: true, failureThreshold: {env: FAILURES}}}, finds: error, says: none that can open}
it is set: {profile: *named, env: {FAILURES: 3}, finds: nothing}
it may be in a Secret: {profile: *named, container: {envFrom: [{secretRef: {name: web}}]}, finds: unknown, says: may come from a Secret}
Resilience4j in a mounted file:
  profile: {breaker: {required: true}}
  mounts: {/config/application.yml: "resilience4j.circuitbreaker:\n  instances:\n    stock: {failure-rate-threshold: 50}\n"}
  finds: nothing
