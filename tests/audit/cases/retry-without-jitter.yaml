Istio always has it: {virtualService: {retries: {attempts: 2}}, finds: nothing}
Resilience4j: {env: &retries {RESILIENCE4J_RETRY_INSTANCES_DB_MAXATTEMPTS: 3}, finds: info, says: the retries of Resilience4j's db}
turned on: {env: {<<: *retries, RESILIENCE4J_RETRY_INSTANCES_DB_WAITDURATION: 1s, RESILIENCE4J_RETRY_INSTANCES_DB_ENABLERANDOMIZEDWAIT: "true"}, finds: nothing}
Traefik without an interval:
  httpRoute: {filters: [{extensionRef: {kind: Middleware, name: web}}]}
  others: [{kind: Middleware, spec: {retry: {attempts: 3}}}]
  finds: info
  says: the retries of Middleware web
the profile's variable is 0:
  profile: &required {breaker: {requireJitter: true, attempts: {env: TRIES}, jitterEnv: WAIT}}
  env: {TRIES: 3, WAIT: 0}
  finds: error
  says: the retries of container web
it is set: {profile: *required, env: {TRIES: 3, WAIT: 0.2}, finds: nothing}
nothing is retried: {profile: *required, env: {TRIES: 1}, finds: nothing}
it depends on the gateway: {profile: *required, httpRoute: {retry: {attempts: 2}}, finds: unknown, says: the retries of HTTPRoute web}
the switch is ignored without a wait:
  {env: {<<: *retries, RESILIENCE4J_RETRY_INSTANCES_DB_ENABLERANDOMIZEDWAIT: "true"}, finds: info, says: No jitter, advises: waitDuration}
