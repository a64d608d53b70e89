{{/* Written by scripts/generate. Do not edit. */}}
{{- define "lastcall.auditedKinds" }}
  - {apiGroups: ["apps"], resources: [deployments, statefulsets, daemonsets], verbs: [get, list, watch]}
  - {apiGroups: ["argoproj.io"], resources: [rollouts], verbs: [get, list, watch]}
  - {apiGroups: ["batch"], resources: [jobs, cronjobs], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [namespaces, services, configmaps, pods], verbs: [get, list, watch]}
  - {apiGroups: ["lastcall.dev"], resources: [routinglags], verbs: [get, list, watch]}
  - {apiGroups: ["policy"], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
  - {apiGroups: ["autoscaling"], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
  - {apiGroups: ["keda.sh"], resources: [scaledobjects], verbs: [get, list, watch]}
  - {apiGroups: ["networking.k8s.io"], resources: [ingresses], verbs: [get, list, watch]}
  - {apiGroups: ["gateway.networking.k8s.io"], resources: [httproutes, grpcroutes, gateways], verbs: [get, list, watch]}
  - {apiGroups: ["projectcontour.io"], resources: [httpproxies], verbs: [get, list, watch]}
  - {apiGroups: ["route.openshift.io"], resources: [routes], verbs: [get, list, watch]}
  - {apiGroups: ["networking.istio.io"], resources: [virtualservices, destinationrules], verbs: [get, list, watch]}
  - {apiGroups: ["gateway.envoyproxy.io"], resources: [backendtrafficpolicies], verbs: [get, list, watch]}
  - {apiGroups: ["linkerd.io"], resources: [serviceprofiles], verbs: [get, list, watch]}
  - {apiGroups: ["traefik.io"], resources: [middlewares, ingressroutes], verbs: [get, list, watch]}
  - {apiGroups: ["elbv2.k8s.aws"], resources: [targetgroupbindings], verbs: [get, list, watch]}
  - {apiGroups: ["cloud.google.com"], resources: [backendconfigs], verbs: [get, list, watch]}
  - {apiGroups: ["networking.gke.io"], resources: [gcpbackendpolicies], verbs: [get, list, watch]}
{{- end }}
