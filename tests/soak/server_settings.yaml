# `limit` is the drain limit that the audit must read, in seconds. A slow request finishes if that is long enough.
Spring's variable: {server: Spring Boot, env: {SERVER_SHUTDOWN: graceful, SPRING_LIFECYCLE_TIMEOUTPERSHUTDOWNPHASE: 20s}, limit: 20}
with underscores, in milliseconds:
  {server: Spring Boot, env: {SERVER_SHUTDOWN: graceful, SPRING_LIFECYCLE_TIMEOUT_PER_SHUTDOWN_PHASE: "1000"}, limit: 1}
a flag overrides a variable: {server: Spring Boot, env: {SERVER_SHUTDOWN: graceful}, args: [--server.shutdown=IMMEDIATE], limit: 0}
a profile's file overrides the plain one:
  server: Spring Boot
  env: {SPRING_PROFILES_ACTIVE: live, WAIT: PT20S}
  files:
    config/application.yml: "server.shutdown: immediate\nspring: {lifecycle: {timeoutPerShutdownPhase: 1s}}"
    config/application-live.properties: "server.shutdown=graceful\nspring.lifecycle.timeout-per-shutdown-phase=${WAIT:1s}"
  limit: 20
config/ overrides the working directory:
  server: Spring Boot
  files:
    application.properties: "server.shutdown=graceful\nspring.lifecycle.timeout-per-shutdown-phase=20s"
    config/application.yml: "spring.lifecycle.timeout-per-shutdown-phase: 1s"
  limit: 1
properties override YAML:
  server: Spring Boot
  files:
    application.properties: "server.shutdown=graceful\nspring.lifecycle.timeout-per-shutdown-phase=20s"
    application.yml: "spring.lifecycle.timeout-per-shutdown-phase: 1s"
  limit: 20
Quarkus counts seconds: {server: Quarkus, env: {QUARKUS_SHUTDOWN_TIMEOUT: "20"}, limit: 20}
Quarkus with no time: {server: Quarkus, env: {QUARKUS_SHUTDOWN_TIMEOUT: "0"}, limit: 0}
a variable overrides Quarkus's file:
  {server: Quarkus, env: {QUARKUS_SHUTDOWN_TIMEOUT: 1s}, files: {config/application.properties: quarkus.shutdown.timeout=20s}, limit: 1}
Quarkus runs as prod:
  server: Quarkus
  files: {config/application.properties: "%prod.quarkus.shutdown.timeout=20s\nquarkus.shutdown.timeout=1s\n%dev.quarkus.shutdown.timeout=2s"}
  limit: 20
unless it is told otherwise:
  server: Quarkus
  env: {QUARKUS_PROFILE: staging}
  files: {config/application.properties: "quarkus.shutdown.timeout=1s\n%prod.quarkus.shutdown.timeout=20s"}
  limit: 1
a delay that the build did not enable:
  server: Quarkus
  env: {QUARKUS_SHUTDOWN_TIMEOUT: 1s, QUARKUS_SHUTDOWN_DELAY: 20s, QUARKUS_SHUTDOWN_DELAY_ENABLED: "true"}
  limit: 1
Puma's limit for workers: {server: Puma, files: {config/puma.rb: "workers 1\nworker_shutdown_timeout 1"}, limit: 1}
which a single process ignores: {server: Puma, files: {config/puma.rb: worker_shutdown_timeout 1}, limit: null}
the shorter of Puma's limits:
  {server: Puma, env: {WEB_CONCURRENCY: "1"}, files: {config/puma.rb: "force_shutdown_after 20\nworker_shutdown_timeout 1"}, limit: 1}
Puma with no time: {server: Puma, files: {config/puma.rb: "force_shutdown_after :immediately"}, limit: 0}
the file of Puma's environment:
  server: Puma
  env: {RACK_ENV: production}
  files: {config/puma.rb: force_shutdown_after 1, config/puma/production.rb: force_shutdown_after 20}
  limit: 20
