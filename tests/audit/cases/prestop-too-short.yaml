as long as the lag: {hook: 3, finds: nothing}
a short native sleep: {hook: 1, finds: warning, says: ends after 1 s, fixable: true}
a native sleep stays one before 1.30: {hook: 1, version: [1, 29], finds: warning, says: hook ends after 1 s, fixable: true}
shorter than a lag that is set:
  {profile: {shutdown: {routingLagSeconds: 40}}, finds: error, says: set by the profile, fixable: true}
a command is left alone: {hook: [/bin/sleep, "1"], finds: warning, says: hook ends after 1 s}
sleeps add up: {hook: "sleep 2 && echo bye; sleep 1", finds: nothing}
a unit: {hook: sleep 0.5m, finds: nothing}
a variable: {hook: 'sleep "${WAIT}"', env: {WAIT: 1}, finds: warning, says: after 1 s}
a variable from a ConfigMap:
  hook: sleep $WAIT
  container: {envFrom: [{configMapRef: {name: web}}]}
  others: [{kind: ConfigMap, data: {WAIT: "2"}}]
  finds: warning
  says: after 2 s
a variable from a Secret: {hook: sleep $WAIT, env: {WAIT: {secretKeyRef: {name: s, key: k}}}, finds: unknown, says: how long the preStop hook}
a script: {hook: [/app/drain.sh], finds: unknown, says: how long the preStop hook}
a request: {hook: {httpGet: {port: 8080}}, finds: unknown, says: how long the preStop hook}
a socket, which the kubelet does not support: {hook: {tcpSocket: {port: 8080}}, finds: warning, says: at once}
a loop: {hook: "while [ -e /busy ]; do sleep 1; done", finds: unknown, says: how long the preStop hook}
a sleep in the background: {hook: sleep 10 &, finds: unknown, says: how long the preStop hook}
a sleep in a comment: {hook: "true # sleep 10", finds: warning, says: hook ends at once}
enough sleep beside something unknown: {hook: "curl localhost/drain; sleep 10", finds: nothing}
the number is outside the script: {hook: [sh, -c, sleep, "10"], finds: warning, says: at once}
the server is stopped first: {hook: "nginx -s quit; sleep 10", finds: warning, says: stops the server at once}
the server is stopped last: {hook: "sleep 5; kill -TERM 1", finds: nothing}
some other process is stopped first: {hook: "pkill celery; sleep 10", finds: unknown, says: how long the preStop hook}
Python's sleep: {hook: [python3, -c, "import time; time.sleep(1)"], finds: warning, says: hook ends after 1 s}
a time that sleep refuses: {hook: sleep 0m20s, finds: unknown, says: how long the preStop hook}
a GKE Ingress, for which GKE annotates the Service itself:
  others: [&gce {kind: Ingress, metadata: {annotations: {kubernetes.io/ingress.class: gce}}}]
  finds: warning
  says: &gke 60 s (assumed for a GKE load balancer)
  fixable: true
one with no class and a managed certificate:
  others: [{kind: Ingress, metadata: {annotations: {networking.gke.io/managed-certificates: web}}}]
  finds: warning
  says: *gke
  fixable: true
one whose endpoint groups are turned off:
  {service: {metadata: {annotations: {cloud.google.com/neg: '{"ingress": false}'}}}, others: [*gce], finds: nothing}
a GKE Gateway:
  httpRoute: {}
  others: [{kind: Gateway, name: edge, spec: {gatewayClassName: gke-l7-rilb}}]
  finds: warning
  says: *gke
  fixable: true
another Gateway: {httpRoute: {}, others: [{kind: Gateway, name: edge, spec: {gatewayClassName: eg}}], finds: nothing}
an endpoint group of pods:
  service: {metadata: {annotations: {cloud.google.com/neg-status: '{"network_endpoint_groups":{"80":"k8s1"}}'}}}
  finds: warning
  says: *gke
  fixable: true
an endpoint group of nodes:
  service: {metadata: {annotations: {cloud.google.com/neg-status: '{"network_endpoint_groups":{"0":"k8s2"}}'}}}
  finds: nothing
an NLB in EKS Auto Mode:
  service: &auto {spec: {type: LoadBalancer, loadBalancerClass: eks.amazonaws.com/nlb}}
  finds: warning
  says: &aws 25 s (assumed for an AWS load balancer)
  fixable: true
one that targets nodes:
  service: {<<: *auto, metadata: {annotations: {service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: instance}}}
  finds: nothing
an ALB in Auto Mode:
  others:
    - {kind: Ingress, spec: {ingressClassName: alb}}
    - {kind: IngressClass, name: alb, spec: {controller: eks.amazonaws.com/alb}}
  finds: warning
  says: *aws
  fixable: true
the same as a cluster shows it:
  others: [{kind: Ingress, metadata: {finalizers: [group.ingress.eks.amazonaws.com/shop]}}]
  finds: warning
  says: *aws
  fixable: true
Auto Mode's TargetGroupBinding:
  {others: [{kind: TargetGroupBinding, apiVersion: eks.amazonaws.com/v1}], finds: warning, says: *aws, fixable: true}
a load balancer that must find out that a node has no pod:
  service: &local {spec: {type: LoadBalancer, externalTrafficPolicy: Local}}
  finds: warning
  says: 25 s (assumed for a load balancer's health checks
  fixable: true
with quicker health checks:
  hook: 13
  service: {<<: *local, metadata: {annotations: {service.beta.kubernetes.io/aws-load-balancer-healthcheck-interval: "5"}}}
  finds: nothing
MetalLB has none: {service: {<<: *local, metadata: {annotations: {metallb.io/address-pool: a}}}, finds: nothing}
nor has Cilium's BGP: {service: {<<: *local, metadata: {annotations: {lbipam.cilium.io/ips: 192.0.2.1}}}, finds: nothing}
nor a class of Cilium's:
  {service: {spec: {type: LoadBalancer, externalTrafficPolicy: Local, loadBalancerClass: io.cilium/bgp-control-plane}}, finds: nothing}
gRPC clients of a headless Service:
  service: &grpc {spec: {clusterIP: None, ports: [{port: 8080, appProtocol: grpc}]}}
  finds: warning
  says: 30 s (assumed for gRPC clients
  fixable: true
gRPC, known by the probe:
  service: {spec: {clusterIP: None}}
  container: {readinessProbe: {httpGet: null, grpc: {port: 8080}}}
  finds: warning
  says: 30 s
  fixable: true
gRPC between a StatefulSet's members: {kind: StatefulSet, service: *grpc, finds: nothing}
gRPC through a Service's own address: {service: {spec: {ports: [{port: 8080, name: grpc}]}}, finds: nothing}
a GRPCRoute:
  hook: 3
  others: [{kind: GRPCRoute, spec: {rules: [{backendRefs: [{name: web}]}]}}]
  finds: warning
  says: &gateway assumed for an Ingress or Gateway
  fixable: true
an HTTPProxy:
  {hook: 3, others: [{kind: HTTPProxy, spec: {routes: [{services: [{name: web}]}]}}], finds: warning, says: *gateway, fixable: true}
an OpenShift Route: {hook: 3, others: [{kind: Route, spec: {to: {name: web}}}], finds: warning, says: *gateway, fixable: true}
a VirtualService with no gateway: {hook: 3, virtualService: {}, finds: nothing}
the server's own delay makes up the rest: {hook: 1, env: {SHUTDOWN_DELAY_SECONDS: 2}, finds: nothing}
a bracket and the word case: {hook: '(echo "just in case "); sleep 60', grace: 90, finds: nothing}
a sleep after a subshell: {hook: '(echo "just in case "); sleep 20', finds: nothing}
a mounted script:
  {hook: [/hooks/stop], mounts: {/hooks/stop: "#!/bin/sh\nset -e\nsleep 1\n"}, finds: warning, says: ends after 1 s}
the hook signals the image's server by name, and then sleeps:
  {container: {image: "shop/pgbouncer:1.24"}, hook: "killall -INT pgbouncer && sleep 20", finds: warning, says: stops the server at once}
ingress-nginx's hook adds no delay:
  container: {image: &controller "registry.k8s.io/ingress-nginx/controller:v1.12.0"}
  hook: [/wait-shutdown]
  finds: warning
  says: stops the server at once
  advises: --shutdown-grace-period=5
but its flag does:
  {container: {image: *controller, args: [/nginx-ingress-controller, --shutdown-grace-period=10]}, hook: [/wait-shutdown], finds: nothing}
