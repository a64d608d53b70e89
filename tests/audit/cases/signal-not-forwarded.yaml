the server is the command: {container: {command: [uvicorn, app]}, finds: nothing}
a shell: {container: {command: [sh, -c, uvicorn app]}, finds: warning, says: does not pass it on, fixable: true}
a script in args:
  container: {command: [/bin/sh, -ec], args: ["./migrate\ngunicorn app\n"]}
  finds: warning
  says: sh gets the stop signal
  fixable: true
with exec: {container: {command: [sh, -c, ./migrate && exec uvicorn app]}, finds: nothing}
with a trap: {container: {command: [sh, -c, "trap 'kill $!' TERM; app & wait"]}, finds: nothing}
a trap for errors only:
  {container: {command: [bash, -c, "trap 'echo failed' ERR; app & wait"]}, finds: warning, says: bash gets}
an unknown server might ignore its signal as PID 1:
  {container: {command: [sh, -c, node app]}, finds: warning, says: does not pass it on}
a pipeline: {container: {command: [sh, -c, uvicorn app | tee log]}, finds: warning, says: does not pass it on}
the server's name is also in a string:
  {container: {command: [sh, -c, 'echo "é; java"; java -Dx="a; java b"']}, finds: warning, says: sh gets, fixable: true}
after a here-document:
  {container: {command: [sh, -c, "cat <<END >x\nexec a\nEND\npuma\n"]}, finds: warning, says: sh gets, fixable: true}
exec with no hook to go with it:
  {hook: null, version: [1, 29], container: {command: [sh, -c, uvicorn app]}, finds: warning, says: sh gets}
bash replaces itself with a lone command: {container: {command: [bash, -c, uvicorn app]}, finds: nothing}
and so does BusyBox: {container: {image: "python:alpine", command: [sh, -c, uvicorn app]}, finds: nothing}
and Red Hat's sh, which is bash:
  {container: {image: registry.example/ubi9/python-312, command: [sh, -c, uvicorn app]}, finds: nothing}
but not before a line break, as in a YAML block:
  container: {image: "python:alpine", command: [sh, -c, "uvicorn app\n"]}
  finds: warning
  says: unless it execs its last command
  fixable: true
bash after another command:
  {container: {command: [bash, -c, cd /app && uvicorn app]}, finds: info, says: unless it execs its last command}
npm: {container: {command: [npm, start]}, finds: warning, says: npm, advises: node server.js}
yarn behind exec: {container: {command: [sh, -c, exec yarn start]}, finds: warning, says: yarn}
pnpm behind wrappers: {container: {command: [env, A=1, gosu, app, pnpm, start]}, finds: warning, says: pnpm}
go run: {container: {command: [go, run, .]}, finds: warning, says: go run, advises: Run the server itself.}
runners that hand the signal on:
  {container: {command: [uv, run, --project, npm, bundle, exec, puma]}, finds: nothing}
a shell dies under tini: {container: {command: [tini, --, sh, -c, node app]}, finds: warning, says: dies of it}
and under dumb-init, though the server gets the signal too:
  {container: {command: [dumb-init, sh, -c, node app]}, finds: warning, says: dies of it}
an init before the server: {container: {command: [/usr/bin/catatonit, -g, --, node, app]}, finds: nothing}
a process manager: {container: {command: [supervisord, -n]}, finds: unknown, says: supervisord}
the hook signals the server:
  {hook: "sleep 5; pkill -TERM node", container: {command: [sh, -c, node app]}, finds: nothing}
a start script: {container: {command: [/start.sh]}, finds: unknown, says: start script}
a mounted start script:
  {container: {command: [/app/start]}, mounts: {/app/start: "#!/bin/bash\nset -e\ngunicorn app\n"}, finds: warning, says: start gets}
a mounted start script that hands over to its arguments:
  container: {command: [sh, /app/start.sh], args: [npm, start]}
  mounts: {/app/start.sh: "if [ -f x ]; then ./migrate; fi\nexec \"$@\"\n"}
  finds: warning
  says: npm
a mounted start script whose chosen mode has no exec:
  container: {command: [/app/start.sh, web]}
  mounts: {/app/start.sh: &modes "case $1 in\n  web) gunicorn app ;;\n  api|*) exec uvicorn app ;;\nesac\n"}
  finds: warning
  says: start.sh gets
and one whose chosen mode has:
  {container: {command: [/app/start.sh, api]}, mounts: {/app/start.sh: *modes}, finds: nothing}
and one whose mode cannot be seen:
  {container: {command: [/app/start.sh, $(MODE)]}, mounts: {/app/start.sh: *modes}, finds: unknown, says: start script}
a function from another file may exec:
  {container: {command: [sh, -c, ". /lib.sh; run_server"]}, finds: unknown, says: start script}
a mounted program that is no shell script:
  {container: {command: [/app/start]}, mounts: {/app/start: "#!/usr/bin/env python3\nserve()\n"}, finds: nothing}
a worker: {service: null, container: {command: [sh, -c, celery worker]}, finds: warning, says: The program is then killed, fixable: true}
a worker after a script that sets variables:
  {service: null, hook: null, container: {command: [sh, -c, . ./env.sh; bundle exec sidekiq]}, finds: warning, says: sh gets, fixable: true}
a worker that its stop signal would end at once:
  {service: null, container: {image: nginx, command: [sh, -c, celery worker]}, finds: warning, says: sh gets}
an unknown worker's fix is not safe, as its jobs may last until the deadline:
  {service: null, container: {command: [sh, -c, java -jar worker.jar]}, finds: warning, says: sh gets}
a container that only waits: {service: null, container: {command: [sh, -c, setup; sleep infinity]}, finds: nothing}
a loop of chores: {service: null, container: {command: [sh, -c, "while :; do sleep 9; sync; done"]}, finds: nothing}
exec in a pipeline replaces only a subshell:
  {container: {command: [sh, -c, exec uvicorn app | tee log]}, finds: warning, says: does not pass it on}
a trap cannot run while the server is in the foreground:
  {container: {command: [bash, -c, "trap 'kill 0' TERM; uvicorn app"]}, finds: warning, says: bash gets}
a trap and a loop: {container: {command: [sh, -c, "trap 'nginx -s quit' TERM; nginx; while :; do sleep 1; done"]}, finds: nothing}
a variable before the server, and an echo after it:
  {container: {command: [sh, -c, "A=1 uvicorn app; echo done"]}, finds: warning, says: sh gets, fixable: true}
a clean-up after it, which exec would drop:
  {container: {command: [sh, -c, "uvicorn app; rm /data/lock"]}, finds: warning, says: sh gets}
Tomcat's script hands over: {container: {image: "tomcat:10"}, finds: nothing}
a hook that kills the server is no cure:
  {hook: "sleep 5; pkill -KILL node", container: {command: [sh, -c, node app]}, finds: warning, says: does not pass it on}
nor is one that signals the shell:
  {hook: "sleep 5; kill -TERM 1", container: {command: [sh, -c, node app]}, finds: warning, says: does not pass it on}
a server that is fed by a pipe: {service: null, container: {command: [sh, -c, cat jobs | ./work]}, finds: warning, says: sh gets}
