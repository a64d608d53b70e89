in the pod's spec: {grace: 60, finds: nothing}
a probe's own grace period:
  {container: {livenessProbe: {tcpSocket: {port: 8080}, terminationGracePeriodSeconds: 9}}, finds: nothing}
a grace period on the container:
  {container: &grace {terminationGracePeriodSeconds: 90}, finds: error, says: The pod gets 30 s, advises: the pod's spec}
in its lifecycle: {container: {lifecycle: *grace}, finds: error, says: no field terminationGracePeriodSeconds}
on the Deployment: {spec: *grace, finds: error, says: no field terminationGracePeriodSeconds}
a lifecycle on the pod:
  {pod: {lifecycle: &hook {preStop: {sleep: {seconds: 5}}}}, finds: error, says: no field lifecycle, advises: a container}
a hook with no lifecycle around it: {container: *hook, finds: error, says: No hook runs}
