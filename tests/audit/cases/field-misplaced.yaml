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
a postStart hook: {container: {lifecycle: {postStart: {sleep: {seconds: 1}}, stopSignal: SIGTERM}}, finds: nothing}
real fields with like names:
  pod: {readinessGates: [], restartPolicy: Always, preemptionPolicy: Never, resources: {}}
  container: {terminationMessagePolicy: File, terminationMessagePath: /t, livenessProbe: {}, resizePolicy: []}
  finds: nothing
a misspelt hook:
  {hook: null, container: {lifecycle: {preStopHook: {sleep: {seconds: 9}}}}, finds: error, says: no field preStopHook, advises: Rename it to preStop.}
a hook that Kubernetes never had:
  {container: {lifecycle: {onExit: {}}}, finds: error, says: no field onExit, advises: "preStop, postStart, stopSignal"}
a misspelt sleep: {hook: {sleep: {second: 5}}, finds: error, says: no field second, advises: Rename it to seconds.}
a misspelt lifecycle: {hook: null, container: {lifeCycle: *hook}, finds: error, says: no field lifeCycle, advises: as lifecycle}
a misspelt grace period: {pod: {terminationGracePeriod: 90}, finds: error, says: The pod gets 30 s, advises: as terminationGracePeriodSeconds}
