one layer: {virtualService: &mesh {retries: {attempts: 2}}, finds: nothing}
three layers:
  httpRoute: {retry: {attempts: 2}}
  virtualService: *mesh
  env: {RESILIENCE4J_RETRY_INSTANCES_DB_MAXATTEMPTS: 3}
  finds: warning
  says: = 27 times
a few calls: {virtualService: *mesh, env: &twice {RESILIENCE4J_RETRY_INSTANCES_DB_MAXATTEMPTS: 2}, finds: info, says: "= 6 times"}
above the profile's bound: {virtualService: *mesh, env: *twice, profile: {breaker: {attempts: {max: 5}}}, finds: error, says: "= 6 times"}
Istio's gateway and its sidecars are two ways in, not two layers:
  virtualService: *mesh
  others:
    - {kind: VirtualService, name: edge, spec: {gateways: [edge], http: [{<<: *mesh, route: [{destination: {host: web}}]}]}}
  finds: nothing
