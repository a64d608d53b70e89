uvicorn's default behind an ALB:
  container: {command: [uvicorn, app]}
  others: &alb [{kind: Ingress, spec: {ingressClassName: alb}}]
  finds: warning
  says: after 5 s (its default), but the ALB reuses it for 60 s
  advises: --timeout-keep-alive 65
a longer one: {container: {command: [uvicorn, app, --timeout-keep-alive=65]}, others: *alb, finds: nothing}
one that may be in a Secret:
  {container: {command: [uvicorn, app], envFrom: [{secretRef: {name: web}}]}, others: *alb, finds: nothing}
no load balancer: {container: {command: [uvicorn, app]}, others: [{kind: Ingress}], finds: nothing}
the ALB's own timeout:
  container: {command: [gunicorn, app, --threads, "8", --keep-alive, "65"]}
  others:
    - kind: Ingress
      metadata: {annotations: {alb.ingress.kubernetes.io/load-balancer-attributes: "a=b,idle_timeout.timeout_seconds=300"}}
  finds: warning
  says: for 300 s
sync workers keep nothing alive: {container: {command: [gunicorn, app, --keep-alive, "2"]}, others: *alb, finds: nothing}
keep-alive is off: {container: {command: [gunicorn, app, -k, gthread, --keep-alive, "0"]}, others: *alb, finds: nothing}
a value that the file computes:
  container: {command: [gunicorn, -c, /conf.py, app]}
  mounts: {/conf.py: "threads = 4\nkeepalive = int(os.environ['WAIT'])\n"}
  others: *alb
  finds: unknown
  says: keepalive in conf.py
nginx behind Google's, in an included file:
  container: {image: nginx}
  mounts:
    /etc/nginx/nginx.conf: "http { include sites/*.conf; } # keepalive_timeout 700;"
    /etc/nginx/sites/a.conf: "server { keepalive_timeout 75s; }"
  others: [{kind: Ingress, metadata: {annotations: {kubernetes.io/ingress.class: gce}}}]
  finds: warning
  says: after 75 s (keepalive_timeout in a.conf)
  advises: keepalive_timeout 605s
