official nginx: {container: {image: "nginx:1.27"}, finds: nothing}
nginx in an image that was not read: {container: {command: [nginx]}, finds: nothing}
nginx on Debian's image:
  {container: {image: "debian:12", command: [nginx]}, finds: warning, says: only at SIGQUIT, advises: STOPSIGNAL SIGQUIT}
the hook stops it:
  {hook: "sleep 5; nginx -s quit; sleep 20", container: {image: "debian:12", command: [nginx]}, finds: nothing}
a script translates the signal:
  {container: {image: "debian:12", command: [sh, -c, "trap 'kill -QUIT $!' TERM; nginx & wait"]}, finds: nothing}
so does the init: {container: {image: "debian:12", command: [dumb-init, -r, "15:3", nginx]}, finds: nothing}
nginx's signal for gunicorn:
  {container: {command: [gunicorn, app], lifecycle: {stopSignal: SIGQUIT}}, finds: warning, says: only at SIGTERM}
the application's code decides: {container: {command: [node, app], lifecycle: {stopSignal: SIGUSR2}}, finds: nothing}
SIGKILL: {container: {lifecycle: {stopSignal: SIGKILL}}, finds: warning, says: no server can handle}
Spring, by a variable: {env: {SERVER_SHUTDOWN: IMMEDIATE}, finds: warning, says: Spring Boot cuts, advises: graceful}
Spring, in a mounted file:
  mounts: {/config/application.yml: &immediate "server:\n  shutdown: immediate\n"}
  finds: warning
  says: server.shutdown in application.yml
a variable overrides the file:
  {env: {SERVER_SHUTDOWN: graceful}, mounts: {/config/application.yml: *immediate}, finds: nothing}
the file of a profile that is not active: {mounts: {/config/application-dev.yml: *immediate}, finds: nothing}
the file of one that is:
  {env: {SPRING_PROFILES_ACTIVE: "a,dev"}, mounts: {/config/application-dev.yml: *immediate}, finds: warning, says: application-dev.yml}
a document for another profile:
  mounts: {/config/application.yml: "spring.config.activate.on-profile: test\nserver.shutdown: immediate\n"}
  finds: nothing
a placeholder's default:
  {mounts: {/config/application.properties: "server.shutdown = ${STOP:immediate}\r\n"}, finds: warning, says: immediate}
a file that is not YAML: {env: {SPRING_MAIN: x}, mounts: {/config/application.yml: "a: [b"}, finds: unknown, says: server.shutdown}
gunicorn with no time:
  container: {command: [gunicorn, -c, /etc/conf.py, app]}
  mounts: {/etc/conf.py: "graceful_timeout = 0  # quick\n"}
  finds: warning
  says: graceful_timeout in conf.py is 0
nginx takes 0 as no limit:
  {container: {image: nginx}, mounts: {/etc/nginx/nginx.conf: "worker_shutdown_timeout 0;"}, finds: nothing}
php-fpm as it comes:
  {container: {image: "php:8.3-fpm"}, finds: warning, says: process_control_timeout is not set, advises: "= 20s"}
php-fpm with its limit:
  container: {image: "php:8.3-fpm"}
  mounts: {/usr/local/etc/php-fpm.d/zz.conf: "[global]\n;process_control_timeout = 0\nprocess_control_timeout = 20s\n"}
  finds: nothing
php-fpm with its limit from a variable:
  container: {command: [php-fpm8.2, -F, -y, /srv/fpm.conf]}
  env: {WAIT: 0}
  mounts: {/srv/fpm.conf: "[global]\nprocess_control_timeout = ${WAIT}\n"}
  finds: warning
  says: in fpm.conf is 0
php-fpm in an image that was not read: {container: {command: [php-fpm]}, finds: unknown, says: process_control_timeout}
php-fpm with a volume that was not read:
  container: {image: "php:8.3-fpm", volumeMounts: [{name: pools, mountPath: /usr/local/etc/php-fpm.d}]}
  pod: {volumes: [{name: pools, secret: {secretName: pools}}]}
  finds: unknown
  says: process_control_timeout
another program in php-fpm's image: {container: {image: "php:8.3-fpm", args: [php, worker.php]}, finds: nothing}
official nginx before it had SIGQUIT:
  {container: {image: "nginx:1.14.2"}, finds: warning, says: SIGTERM (its image's default)}
Celery under dumb-init:
  {service: null, container: {command: [dumb-init, --, bash, -c, exec celery -A shop worker]}, finds: warning, says: whole process group, advises: DUMB_INIT_SETSID=0}
which is told to signal one process: {service: null, container: {command: [dumb-init, -c, celery, worker]}, finds: nothing}
or by a variable: {service: null, env: {DUMB_INIT_SETSID: 0}, container: {command: [dumb-init, celery, worker, -c, "4"]}, finds: nothing}
Celery's own -c is not the init's: {service: null, container: {command: [dumb-init, celery, worker, -c, "4"]}, finds: warning, says: dumb-init signals}
a pool of threads: {service: null, container: {command: [dumb-init, celery, worker, --pool=threads]}, finds: nothing}
tini signals one process: {service: null, container: {command: [tini, --, dramatiq, shop]}, finds: nothing}
unless it has -g: {service: null, container: {command: [tini, -sg, --, dramatiq, shop]}, finds: warning, says: Dramatiq cuts its running jobs}
or its variable:
  {service: null, env: {TINI_KILL_PROCESS_GROUP: 0}, container: {command: [tini, --, celery, worker]}, finds: warning, says: tini signals}
RQ's job leaves the group: {service: null, container: {command: [dumb-init, rq, worker]}, finds: nothing}
Celery's scheduler has no pool: {service: null, container: {command: [dumb-init, celery, -A, worker, beat]}, finds: nothing}
Celery told to stop cold: {service: null, env: {REMAP_SIGTERM: SIGQUIT}, container: {command: [celery, worker]}, finds: warning, says: cold shutdown}
Celery in nginx's image: {service: null, container: {image: nginx, command: [celery, worker]}, finds: warning, says: running jobs only at SIGTERM}
Horizon in php-fpm's image:
  {service: null, container: {image: "php:8.3-fpm", args: [php, artisan, horizon]}, finds: warning, says: The stop signal is SIGQUIT}
Laravel without pcntl:
  {service: null, container: {image: "php:8.3-fpm", args: [php, artisan, "queue:work"]}, finds: warning, says: no pcntl}
Laravel in an image that was not read: {service: null, container: {args: [php, artisan, "queue:work"]}, finds: nothing}
Laravel's listener: {service: null, container: {command: [php, /srv/artisan, "queue:listen"]}, finds: warning, says: handles no signal}
an unknown worker that is killed: {service: null, container: {lifecycle: {stopSignal: SIGKILL}}, finds: warning, says: SIGKILL}
a hook that kills the server:
  {hook: "sleep 5; pkill -9 node", container: {command: [tini, --, node, app]}, finds: warning, says: hook sends SIGKILL}
or a worker: {service: null, hook: [pkill, --signal, KILL, -f, celery], container: {command: [celery, worker]}, finds: warning, says: hook sends SIGKILL}
or something: {hook: "sleep 5; kill -KILL $(cat /run/pid)", finds: unknown, says: SIGKILL}
a SIGKILL to PID 1 is dropped, so the kubelet's signal follows:
  {hook: "sleep 5; kill -9 1", container: {image: "debian:12", command: [nginx]}, finds: warning, says: The stop signal is SIGTERM}
SIGKILL as a last resort:
  {hook: "sleep 5; pkill -QUIT nginx; sleep 20; pkill -9 nginx", container: {image: "debian:12", command: [nginx]}, finds: nothing}
a hook with nginx's quick stop:
  {hook: "sleep 5; nginx -s stop", container: {image: nginx}, finds: warning, says: "hook sends SIGTERM, but nginx", advises: SIGQUIT}
a hook with gunicorn's: {hook: "sleep 5; kill -3 1", container: {command: [gunicorn, app]}, finds: warning, says: hook sends SIGQUIT}
Apache's graceful stop: {hook: "sleep 5; apachectl -k graceful-stop", container: {image: httpd}, finds: nothing}
Quarkus with no time: {env: {QUARKUS_SHUTDOWN_TIMEOUT: 0}, finds: warning, says: Quarkus cuts}
Quarkus whose own properties were not read: {container: {command: [java, -jar, quarkus-run.jar]}, finds: unknown, says: quarkus.shutdown.timeout}
Quarkus with a timeout for its profile:
  {container: {command: [java, -jar, quarkus-run.jar]}, mounts: {/config/application.properties: "%prod.quarkus.shutdown.timeout=9"}, finds: nothing}
