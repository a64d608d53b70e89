Istio: {virtualService: {timeout: 9s, retries: {attempts: 2, perTryTimeout: 3s, retryOn: 5xx}}, finds: nothing}
no attempts: {virtualService: {retries: {perTryTimeout: 3s}}, finds: warning, says: all retries are off}
turned off on purpose: {virtualService: {retries: {attempts: 0}}, finds: info, says: all retries are off}
refused connections are left out: {virtualService: {retries: {attempts: 2, retryOn: retriable-4xx}}, finds: warning, says: replaces the default one}
one try takes all the time: {virtualService: {timeout: 3s, retries: {attempts: 2, perTryTimeout: 3s}}, finds: warning, says: One try may take 3 s (perTryTimeout)}
so it does in an HTTPRoute: {httpRoute: {timeouts: {request: 5s, backendRequest: 5s}, retry: {attempts: 2}}, finds: warning, says: One try may take 5 s (timeouts.backendRequest)}
Envoy Gateway's codes without their trigger:
  httpRoute: {}
  others: [{kind: BackendTrafficPolicy, spec: {retry: {retryOn: {triggers: [connect-failure], httpStatusCodes: [503]}}}}]
  finds: warning
  says: ignored without the trigger retriable-status-codes
Traefik with one attempt:
  httpRoute: {filters: [{extensionRef: {kind: Middleware, name: web}}]}
  others: [{kind: Middleware, spec: {retry: {attempts: 1}}}]
  finds: warning
  says: "1 retries nothing"
ingress-nginx as it comes: {others: [{kind: Ingress, spec: {ingressClassName: nginx}}], finds: nothing}
ingress-nginx tries no other pod:
  {others: [{kind: Ingress, metadata: {annotations: {nginx.ingress.kubernetes.io/proxy-next-upstream: "off"}}}], finds: warning, says: tries no other pod}
Linkerd on a headless Service:
  {service: {metadata: {annotations: {retry.linkerd.io/http: 5xx}}, spec: {clusterIP: None}}, finds: warning, says: on a headless Service}
a route that injects faults:
  {virtualService: {fault: {abort: {httpStatus: 502}}, retries: {attempts: 2}}, finds: warning, says: injects faults}
