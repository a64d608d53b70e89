Istio always has it: {virtualService: {retries: {attempts: 2}}, finds: nothing}
Resilience4j: {env: &retries {RESILIENCE4J_RETRY_INSTANCES_DB_MAXATTEMPTS: 3}, finds: info, says: the retries of Resilience4j's db}
turned on: {env: {<<: *retries, RESILIENCE4J_RETRY_INSTANCES_DB_WAITDURATION: 1s, RESILIENCE4J_RETRY_INSTANCES_DB_ENABLEEXPONENTIALBACKOFF: "true"}, finds: nothing}
Traefik without an interval:
  httpRoute: {filters: [{extensionRef: {kind: Middleware, name: web}}]}
  others: [{kind: Middleware, spec: {retry: {attempts: 3}}}]
  finds: info
  says: the retries of Middleware web
the profile's variable is 0:
  profile: &required {breaker: {requireBackoff: true, attempts: {env: TRIES}, backoffEnv: WAIT}}
  env: {TRIES: 3, WAIT: 0}
  finds: error
  says: the retries of container web
it is set: {profile: *required, env: {TRIES: 3, WAIT: 0.2}, finds: nothing}
nothing is retried: {profile: *required, env: {TRIES: 1}, finds: nothing}
it depends on the gateway: {profile: *required, httpRoute: {retry: {attempts: 2}}, finds: unknown, says: the retries of HTTPRoute web}
the switch is ignored without a wait:
  {env: {<<: *retries, RESILIENCE4J_RETRY_INSTANCES_DB_ENABLEEXPONENTIALBACKOFF: "true"}, finds: info, says: No backoff, advises: waitDuration}
and where only the base has the wait:
  env: {<<: *retries, RESILIENCE4J_RETRY_INSTANCES_DB_ENABLEEXPONENTIALBACKOFF: "true", RESILIENCE4J_RETRY_CONFIGS_DEFAULT_WAITDURATION: 1s, RESILIENCE4J_RETRY_CONFIGS_DEFAULT_MAXATTEMPTS: 1}
  finds: info
  says: Resilience4j's db
the base of its base has both:
  env:
    RESILIENCE4J_RETRY_INSTANCES_DB_BASECONFIG: stores
    RESILIENCE4J_RETRY_CONFIGS_STORES_MAXATTEMPTS: 3
    RESILIENCE4J_RETRY_CONFIGS_DEFAULT_WAITDURATION: 1s
    RESILIENCE4J_RETRY_CONFIGS_DEFAULT_ENABLEEXPONENTIALBACKOFF: "true"
  finds: nothing
