# As `lastcall calibrate --host HOST --ingress-class nginx --save FILE` writes it. Keep it among the manifests.
apiVersion: lastcall.dev/v1alpha1
kind: RoutingLag
metadata:
  name: ingressclass.nginx
spec:
  measurements:
    - {by: calibrate, measuredAt: "2026-11-27T09:00:00Z", seconds: 6.0, withMargin: 9}
