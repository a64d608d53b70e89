within: {profile: &failures {breaker: {failureThreshold: {min: 2, max: 4, env: FAILURES}}}, env: {FAILURES: 4}, finds: nothing}
above: {profile: *failures, env: {FAILURES: 5}, finds: error, says: at most 4 failures}
below: {profile: *failures, env: {FAILURES: 1}, finds: error, says: at least 2 failures}
no number: {profile: *failures, env: {FAILURES: many}, finds: error, says: not a number}
from a ConfigMap:
  profile: *failures
  env: {FAILURES: {configMapKeyRef: {name: web, key: failures}}}
  others: [{kind: ConfigMap, data: {failures: "50"}}]
  finds: error
  says: gives 50 failures
from a Secret: {profile: *failures, env: {FAILURES: {secretKeyRef: {name: s, key: k}}}, finds: unknown, says: value of FAILURES}
Istio's default:
  {profile: *failures, others: [{kind: DestinationRule, spec: {trafficPolicy: {outlierDetection: {}}}}], finds: error, says: defaults to 5}
Resilience4j's rate of its calls:
  profile: *failures
  env:
    RESILIENCE4J_CIRCUITBREAKER_CONFIGS_DEFAULT_FAILURERATETHRESHOLD: 50
    RESILIENCE4J_CIRCUITBREAKER_CONFIGS_DEFAULT_MINIMUMNUMBEROFCALLS: 20
  finds: error
  says: gives 10 failures
milliseconds by the name: {profile: {breaker: {openSeconds: {max: 60, env: OPEN_MS}}}, env: {OPEN_MS: 30000}, finds: nothing}
Istio's attempts leave out the first try:
  {profile: &tries {breaker: {attempts: {max: 3}}}, virtualService: {retries: {attempts: 3}}, finds: error, says: 4 tries}
Traefik's include it:
  profile: *tries
  others:
    - {kind: IngressRoute, spec: {routes: [{services: [{name: web}], middlewares: [{name: web}]}]}}
    - {kind: Middleware, spec: {retry: {attempts: 3}}}
  finds: nothing
a timeout: {profile: {breaker: {timeoutSeconds: {max: 30}}}, httpRoute: {timeouts: {request: 1m30s}}, finds: error, says: 90 s}
Traefik reads a bare number as seconds:
  httpRoute: {filters: [{extensionRef: {kind: Middleware, name: web}}]}
  others: [{kind: Middleware, spec: {circuitBreaker: {expression: NetworkErrorRatio() > 0.5, fallbackDuration: 30}}}]
  profile: {breaker: {openSeconds: {max: 20}}}
  finds: error
  says: "30"
