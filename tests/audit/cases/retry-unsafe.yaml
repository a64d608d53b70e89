a POST after a 5xx: {virtualService: {match: &post [{method: {exact: POST}}], retries: &any {attempts: 2, retryOn: 5xx}}, finds: warning, says: VirtualService web retries writes}
a POST that was never sent: {virtualService: {match: *post, retries: {attempts: 2, retryOn: connect-failure}}, finds: nothing}
a GET: {virtualService: {match: [{method: {exact: GET}}], retries: *any}, finds: nothing}
any method: {virtualService: {retries: *any}, finds: info, says: retries any method}
an HTTPRoute: {httpRoute: {matches: [{method: PATCH}], retry: {attempts: 1, codes: [503]}}, finds: warning, says: HTTPRoute web retries writes}
ingress-nginx:
  others: [{kind: Ingress, metadata: {annotations: {nginx.ingress.kubernetes.io/proxy-next-upstream: error non_idempotent}}}]
  finds: warning
  says: Ingress web retries writes
Linkerd:
  others: [{kind: ServiceProfile, name: web.default.svc.cluster.local, spec: {routes: [{condition: {method: POST}, isRetryable: true}]}}]
  finds: warning
  says: ServiceProfile web.default.svc.cluster.local retries writes
Envoy Gateway retries a 503 by default:
  httpRoute: &post-route {matches: [{method: POST}]}
  others: [{kind: BackendTrafficPolicy, spec: {retry: {numRetries: 2}}}]
  finds: warning
  says: retries writes
but not with other triggers:
  httpRoute: *post-route
  others: [{kind: BackendTrafficPolicy, spec: {retry: {retryOn: {triggers: [connect-failure]}}}}]
  finds: nothing
