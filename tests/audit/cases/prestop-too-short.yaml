as long as the lag: {hook: 3, finds: nothing}
a short native sleep: {hook: 1, finds: warning, says: ends after 1 s, fixable: true}
a native sleep stays one before 1.30: {hook: 1, version: [1, 29], finds: warning, fixable: true}
shorter than a lag that is set:
  {profile: {shutdown: {routingLagSeconds: 40}}, finds: error, says: set by the profile, fixable: true}
a command is left alone: {hook: [/bin/sleep, "1"], finds: warning}
sleeps add up: {hook: "sleep 2 && echo bye; sleep 1", finds: nothing}
a unit: {hook: sleep 0.5m, finds: nothing}
a variable: {hook: 'sleep "${WAIT}"', env: {WAIT: 1}, finds: warning, says: after 1 s}
a variable from a ConfigMap:
  hook: sleep $WAIT
  container: {envFrom: [{configMapRef: {name: web}}]}
  others: [{kind: ConfigMap, data: {WAIT: "2"}}]
  finds: warning
  says: after 2 s
a variable from a Secret: {hook: sleep $WAIT, env: {WAIT: {secretKeyRef: {name: s, key: k}}}, finds: unknown}
a script: {hook: [/app/drain.sh], finds: unknown}
a request: {hook: {httpGet: {port: 8080}}, finds: unknown}
a socket, which the kubelet does not support: {hook: {tcpSocket: {port: 8080}}, finds: warning, says: at once}
a loop: {hook: "while [ -e /busy ]; do sleep 1; done", finds: unknown}
a sleep in the background: {hook: sleep 10 &, finds: unknown}
a sleep in a comment: {hook: "true # sleep 10", finds: warning}
enough sleep beside something unknown: {hook: "curl localhost/drain; sleep 10", finds: nothing}
the number is outside the script: {hook: [sh, -c, sleep, "10"], finds: warning, says: at once}
the server is stopped first: {hook: "nginx -s quit; sleep 10", finds: warning, says: stops the server at once}
the server is stopped last: {hook: "sleep 5; kill -TERM 1", finds: nothing}
some other process is stopped first: {hook: "pkill celery; sleep 10", finds: unknown}
Python's sleep: {hook: [python3, -c, "import time; time.sleep(1)"], finds: warning}
a time that sleep refuses: {hook: sleep 0m20s, finds: unknown}
