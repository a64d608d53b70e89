it just fits: {container: {args: [--graceful-timeout, "25"]}, finds: nothing}
a server's default limit is not counted: {container: {command: [gunicorn, app]}, finds: nothing}
the hook takes all of it: {hook: 30, finds: error, says: preStop 30 s before the server, fixable: true}
a sleep from a variable: {hook: sleep $WAIT, env: {WAIT: 45}, finds: error, says: preStop 45 s before, fixable: true}
a sleep that may only mean to use up the grace period: {hook: sleep 86400, finds: error, says: preStop 86400 s before}
a sleep after the server has gone: {hook: "sleep 5; nginx -s quit; sleep 60", finds: nothing}
no grace period: {hook: null, grace: 0, finds: error, says: Open requests need time, fixable: true}
a worker with no grace period: {hook: null, grace: 0, service: null, finds: info, says: Running work}
a worker whose hook outlasts it: {hook: sleep 40, service: null, finds: error, says: preStop 40 s, fixable: true}
gunicorn:
  container: {command: [sh, -c, exec gunicorn --graceful-timeout=$LIMIT app]}
  env: {LIMIT: 30}
  finds: error
  says: preStop 5 s + drain 30 s (--graceful-timeout) = 35 s
  fixable: true
gunicorn's variable: {env: {GUNICORN_CMD_ARGS: --graceful-timeout 60}, finds: error, says: drain 60 s (--graceful-timeout), fixable: true}
an option overrules the variable:
  {env: {GUNICORN_CMD_ARGS: --graceful-timeout 60}, container: {args: [--graceful-timeout=9]}, finds: nothing}
uvicorn: {container: {args: [--timeout-graceful-shutdown, $(T)]}, env: {T: 40}, finds: error, says: drain 40 s (--timeout-graceful-shutdown), fixable: true}
Spring Boot: {env: {SPRING_LIFECYCLE_TIMEOUT_PER_SHUTDOWN_PHASE: 1m}, finds: error, says: 65 s, fixable: true}
Spring Boot counts milliseconds: {env: {SPRING_LIFECYCLE_TIMEOUTPERSHUTDOWNPHASE: 20000}, finds: nothing}
Spring Boot that stops at once:
  {env: {SPRING_LIFECYCLE_TIMEOUTPERSHUTDOWNPHASE: 1m, SERVER_SHUTDOWN: immediate}, finds: nothing}
.NET: {env: {DOTNET_SHUTDOWNTIMEOUTSECONDS: 45}, finds: error, says: drain 45 s (DOTNET_SHUTDOWNTIMEOUTSECONDS), fixable: true}
a limit from a Secret:
  {env: {DOTNET_SHUTDOWNTIMEOUTSECONDS: {secretKeyRef: {name: s, key: k}}}, finds: unknown, says: value of DOTNET_SHUTDOWNTIMEOUTSECONDS}
the profile's drain: {profile: {shutdown: {drainSeconds: 26}}, finds: error, says: = 31 s, fixable: true}
a native sidecar's delay comes last:
  container: {args: [--graceful-timeout=20]}
  pod:
    initContainers:
      - {name: sql, image: cloud-sql-proxy, restartPolicy: Always, args: [--min-sigterm-delay=10s]}
  finds: warning
  says: + sidecar sql 10 s = 35 s
  fixable: true
Istio's drain:
  podAnnotations: {sidecar.istio.io/inject: "true", proxy.istio.io/config: "terminationDrainDuration: 1m"}
  finds: warning
  says: drain for 60 s
  fixable: true
the server's own delay takes the rest:
  {env: {SHUTDOWN_DELAY_SECONDS: 25}, finds: warning, says: own delay 25 s = 30 s, fixable: true}
an own delay with a unit: {container: {args: [--shutdown-delay=1m]}, finds: warning, says: own delay 60 s, fixable: true}
an own delay that leaves time: {env: {SHUTDOWN_DELAY_SECONDS: 10}, finds: nothing}
an own delay in milliseconds: {env: {SHUTDOWN_DELAY_MS: 200}, finds: nothing}
an own delay that may be in milliseconds: {env: {SHUTDOWN_DELAY: 5000}, finds: nothing}
the server's delay and its drain follow each other:
  hook: null
  container: {args: [--shutdown-delay=20s, --graceful-timeout=120]}
  grace: 60
  finds: error
  says: own delay 20 s + drain 120 s (--graceful-timeout) = 140 s
  fixable: true
Traefik's delay and drain:
  container:
    image: "traefik:v3"
    args:
      - --entryPoints.a.transport.lifecycle.graceTimeOut=45
      - --entryPoints.b.transport.lifecycle.graceTimeOut=5
      - --entryPoints.a.transport.lifecycle.requestAcceptGraceTimeout=10s
  finds: error
  says: = 60 s
  fixable: true
Traefik's mounted file, which overrides its flags:
  container: {image: traefik, args: [--entryPoints.a.transport.lifecycle.graceTimeOut=5]}
  mounts: {/etc/traefik/traefik.yml: "entryPoints: {a: {transport: {lifeCycle: {graceTimeOut: 1m}}}}"}
  finds: error
  says: 60 s (graceTimeOut in traefik.yml)
  fixable: true
Spring's mounted file:
  mounts: {/config/application.yaml: "spring:\n  lifecycle:\n    timeoutPerShutdownPhase: 45s\n"}
  finds: error
  says: drain 45 s
  fixable: true
nginx's mounted file:
  {container: {image: nginx}, mounts: {/etc/nginx/nginx.conf: "worker_shutdown_timeout 2m;"}, finds: error, says: drain 120 s, fixable: true}
Caddy's mounted file:
  container: {image: "caddy:2"}
  mounts: {/etc/caddy/Caddyfile: "{\n  grace_period 1m\n}\n"}
  finds: error
  says: 60 s (grace_period in Caddyfile)
  fixable: true
Sidekiq's timeout:
  {<<: &worker {hook: null, service: null}, container: {command: [bundle, exec, sidekiq, -t, "90"]}, finds: error, says: drain 90 s (--timeout), advises: 95 or more, fixable: true}
Sidekiq needs time to put its jobs back:
  {<<: *worker, container: {command: [sidekiq, --timeout=30]}, finds: error, says: before unfinished jobs are put back, fixable: true}
Sidekiq's default fits the default: {<<: *worker, container: {command: [sidekiq]}, finds: nothing}
but not after a sleep:
  {service: null, hook: 10, container: {command: [sidekiq]}, finds: warning, says: "drain 25 s (Sidekiq's default --timeout) = 35 s", fixable: true}
Sidekiq's file, for its environment:
  <<: *worker
  container: {command: [sidekiq, -C, /etc/sidekiq.yml]}
  env: {RAILS_ENV: staging}
  mounts: {/etc/sidekiq.yml: ":concurrency: <%= ENV.fetch('N') { 5 } %>\n:timeout: 8\nstaging:\n  :timeout: 60\nproduction:\n  :timeout: 99\n"}
  finds: error
  says: drain 60 s (timeout in sidekiq.yml)
  fixable: true
Sidekiq's timeout from Ruby:
  {<<: *worker, container: {command: [sidekiq]}, mounts: {/config/sidekiq.yml: "timeout: <%= ENV['T'] %>\n"}, finds: unknown, says: timeout in sidekiq.yml}
Celery's time limit:
  {<<: *worker, container: {command: [celery, -A, shop, worker, --soft-time-limit=200, --time-limit=240]}, finds: warning, says: 240 s (--time-limit), fixable: true}
a time limit that fits: {<<: *worker, container: {command: [celery, worker, --time-limit, "20"]}, finds: nothing}
a time limit that would hold up a node for a day:
  {<<: *worker, container: {command: [celery, worker, --time-limit, "86400"]}, finds: warning, says: 86400 s}
a worker that would not get its signal in the longer time:
  {<<: *worker, container: {command: [sh, -c, "celery worker --time-limit 99 | tee log"]}, finds: warning, says: 99 s}
a default time limit is not counted: {<<: *worker, container: {command: [rq, worker]}, finds: nothing}
Dramatiq counts milliseconds:
  {<<: *worker, container: {command: [dramatiq, shop, --worker-shutdown-timeout, "45000"]}, finds: error, says: drain 45 s, fixable: true}
Laravel's time limit:
  {<<: *worker, container: {command: [php, artisan, "queue:work", --timeout=120]}, finds: warning, says: drain 120 s, fixable: true}
the profile's drain holds for a worker:
  {<<: *worker, profile: {shutdown: {drainSeconds: 40}}, container: {command: [python, consume.py]}, finds: error, says: drain 40 s, fixable: true}
and for one beside a server:
  profile: {shutdown: {drainSeconds: 20}}
  sidecars: [{name: jobs, image: shop/web, command: [rq, worker], lifecycle: {preStop: {sleep: {seconds: 15}}}}]
  finds: error
  says: preStop 15 s + drain 20 s
  fixable: true
a timeout of the application's own:
  {<<: *worker, env: {QUEUE_SHUTDOWN_TIMEOUT_MS: 75000}, finds: warning, says: drain 75 s (QUEUE_SHUTDOWN_TIMEOUT_MS), fixable: true}
one that fits: {env: {SHUTDOWN_TIMEOUT: 20s}, finds: nothing}
one whose unit is unknown: {env: {SHUTDOWN_TIMEOUT: 10000}, finds: unknown, says: SHUTDOWN_TIMEOUT}
