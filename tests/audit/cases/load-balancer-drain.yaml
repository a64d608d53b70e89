AWS with no readiness gate:
  others:
    - &alb {kind: Ingress, metadata: {annotations: {alb.ingress.kubernetes.io/target-type: ip}}}
    - &plain {kind: Namespace, name: default}
  finds: warning
  says: readiness gate
the Namespace is not in the input: {others: [*alb], finds: unknown, says: Namespace was not read}
a gate, and the default delay:
  others:
    - *alb
    - &gated {<<: *plain, metadata: {labels: {elbv2.k8s.aws/pod-readiness-gate-inject: enabled}}}
  finds: nothing
a gate in EKS Auto Mode:
  others: [*alb, {<<: *plain, metadata: {labels: {eks.amazonaws.com/pod-readiness-gate-inject: enabled}}}]
  finds: nothing
targets that are nodes: {others: [{kind: Ingress, spec: {ingressClassName: alb}}, *plain], finds: nothing}
a TargetGroupBinding: {others: [{kind: TargetGroupBinding, spec: {targetType: ip}}, *plain], finds: warning, says: Without a readiness gate}
a delay longer than the grace period:
  service: &nlb
    metadata:
      annotations:
        service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
        service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: deregistration_delay.timeout_seconds=60
  others: [*gated]
  finds: warning
  says: killed after 30 s
a delay that fits: {service: *nlb, others: [*gated], grace: 60, finds: nothing}
a delay shorter than the drain:
  {service: *nlb, others: [*gated], grace: 200, profile: {shutdown: {drainSeconds: 90}}, finds: warning, says: need 90 s}
GKE drains for longer than the hook:
  hook: 60
  service: &neg
    metadata:
      annotations: {cloud.google.com/neg: '{"ingress": true}', cloud.google.com/backend-config: '{"default": "web"}'}
  others: &draining [{kind: Ingress}, {kind: BackendConfig, spec: {connectionDraining: {drainingTimeoutSec: 60}}}]
  finds: warning
  says: draining timeout of 60 s
  advises: sleep to 120 s
  fixable: true
so does a Gateway's policy:
  hook: 60
  httpRoute: {}
  others:
    - {kind: Gateway, name: edge, spec: {gatewayClassName: gke-l7-rilb}}
    - {kind: GCPBackendPolicy, spec: {targetRef: {name: web}, default: {connectionDraining: {drainingTimeoutSec: 30}}}}
  finds: warning
  says: draining timeout of 30 s
  fixable: true
blue-green, which the gate does not cover:
  kind: Rollout
  spec: &blue-green {strategy: {blueGreen: {activeService: web}}}
  others: [*alb, *gated]
  finds: warning
  says: switches the selector of Service web
blue-green behind another Ingress: {kind: Rollout, spec: *blue-green, others: [{kind: Ingress}], finds: nothing}
GKE's worked example: {hook: 120, grace: 210, service: *neg, others: *draining, finds: nothing}
the BackendConfig is not in the input: {service: *neg, others: [{kind: Ingress}], finds: unknown, says: BackendConfig web was not read}
