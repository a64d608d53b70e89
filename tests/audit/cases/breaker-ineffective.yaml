Istio's defaults: {others: [{kind: DestinationRule, spec: {trafficPolicy: {outlierDetection: {}}}}], finds: nothing}
every count is 0:
  {others: [{kind: DestinationRule, spec: {trafficPolicy: {outlierDetection: {consecutive5xxErrors: 0}}}}], finds: warning, says: Every failure count is 0}
more gateway errors than 5xx:
  {others: [{kind: DestinationRule, spec: {trafficPolicy: {outlierDetection: {consecutiveGatewayErrors: 9}}}}], finds: warning, says: consecutiveGatewayErrors does nothing}
local failures that are not split out:
  {others: [{kind: DestinationRule, spec: {trafficPolicy: {outlierDetection: {consecutiveLocalOriginFailures: 2}}}}], finds: warning, says: ignored without splitExternalLocalOriginErrors}
a field that Istio no longer reads:
  others: [{kind: DestinationRule, spec: {trafficPolicy: {outlierDetection: {consecutiveErrors: 1, maxEjectionPercent: 100}}}}]
  finds: warning
  says: no longer reads
one error ejects each of two pods:
  others: &eager
    - {kind: DestinationRule, spec: {trafficPolicy: {outlierDetection: {consecutive5xxErrors: 1, maxEjectionPercent: 100}}}}
  finds: warning
  says: every pod may be ejected
but many more stand behind the Service: {others: *eager, peer: {replicas: 20}, finds: nothing}
Envoy Gateway sends requests to ejected pods rather than to none:
  httpRoute: {}
  others: [{kind: BackendTrafficPolicy, spec: {healthCheck: {passive: {consecutive5XxErrors: 1, maxEjectionPercent: 100}}}}]
  finds: nothing
no request may pass: {httpRoute: {}, others: [{kind: BackendTrafficPolicy, spec: {circuitBreaker: {maxParallelRequests: 0}}}], finds: error, says: every request gets a 503}
Linkerd beside a ServiceProfile:
  service: {metadata: {annotations: {balancer.linkerd.io/failure-accrual: consecutive}}}
  others: [{kind: ServiceProfile, name: web.default.svc.cluster.local}]
  finds: warning
  says: ignores the breaker
Traefik with a percentage for a ratio:
  httpRoute: {filters: [{extensionRef: {kind: Middleware, name: web}}]}
  others: [{kind: Middleware, spec: {circuitBreaker: {expression: NetworkErrorRatio() > 50}}}]
  finds: warning
  says: can never be true
Resilience4j with a ratio for a percentage: {env: {RESILIENCE4J_CIRCUITBREAKER_INSTANCES_DB_FAILURERATETHRESHOLD: 0.5}, finds: warning, says: "0.5 is not"}
