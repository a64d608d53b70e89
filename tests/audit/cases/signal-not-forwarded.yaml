the server is the command: {container: {command: [uvicorn, app]}, finds: nothing}
a shell: {container: {command: [sh, -c, uvicorn app]}, finds: warning, fixable: true}
a script in args:
  {container: {command: [/bin/sh, -ec], args: ["./migrate\ngunicorn app\n"]}, finds: warning, fixable: true}
with exec: {container: {command: [sh, -c, ./migrate && exec uvicorn app]}, finds: nothing}
with a trap: {container: {command: [sh, -c, "trap 'kill $!' TERM; app & wait"]}, finds: nothing}
an unknown server might ignore its signal as PID 1: {container: {command: [sh, -c, node app]}, finds: warning}
a pipeline: {container: {command: [sh, -c, uvicorn app | tee log]}, finds: warning}
the server's name is also in a string: {container: {command: [sh, -c, 'java -Dx="a; java b"']}, finds: warning}
exec with no hook to go with it:
  {hook: null, version: [1, 29], container: {command: [sh, -c, uvicorn app]}, finds: warning}
bash replaces itself with a lone command: {container: {command: [bash, -c, uvicorn app]}, finds: nothing}
and so does BusyBox: {container: {image: "python:alpine", command: [sh, -c, uvicorn app]}, finds: nothing}
but not before a line break, as in a YAML block:
  {container: {image: "python:alpine", command: [sh, -c, "uvicorn app\n"]}, finds: warning, fixable: true}
bash after another command: {container: {command: [bash, -c, cd /app && uvicorn app]}, finds: info}
npm: {container: {command: [npm, start]}, finds: warning, says: npm}
yarn behind exec: {container: {command: [sh, -c, exec yarn start]}, finds: warning, says: yarn}
tini signals only its child: {container: {command: [tini, --, sh, -c, node app]}, finds: warning}
dumb-init signals them all: {container: {command: [dumb-init, sh, -c, node app]}, finds: nothing}
the hook signals the server:
  {hook: "sleep 5; pkill -TERM node", container: {command: [sh, -c, node app]}, finds: nothing}
a start script: {container: {command: [/start.sh]}, finds: unknown}
a worker: {service: null, container: {command: [sh, -c, celery worker]}, finds: nothing}
exec in a pipeline replaces only a subshell: {container: {command: [sh, -c, exec uvicorn app | tee log]}, finds: warning}
a trap cannot run while the server is in the foreground:
  {container: {command: [bash, -c, "trap 'kill 0' TERM; uvicorn app"]}, finds: warning}
a trap and a loop: {container: {command: [sh, -c, "trap 'nginx -s quit' TERM; nginx; while :; do sleep 1; done"]}, finds: nothing}
