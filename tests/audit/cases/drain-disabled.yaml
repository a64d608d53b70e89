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
a file that is not YAML: {env: {SPRING_MAIN: x}, mounts: {/config/application.yml: "a: [b"}, finds: nothing}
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
