a plain Service: {finds: nothing}
a route without one: {virtualService: {}, finds: info, says: VirtualService web sets no timeout}
a route with one: {virtualService: {timeout: 10s}, finds: nothing}
0 turns it off: {httpRoute: {timeouts: {request: 0s}}, finds: info, says: HTTPRoute web sets no timeout}
a policy sets it: {httpRoute: {}, others: [{kind: BackendTrafficPolicy, spec: {timeout: {http: {requestTimeout: 5s}}}}], finds: nothing}
a profile requires one: {profile: &required {breaker: {timeoutSeconds: {max: 30, env: TIMEOUT}}}, finds: error, says: requires a timeout}
the application has it: {profile: *required, env: {TIMEOUT: 2.5}, finds: nothing}
