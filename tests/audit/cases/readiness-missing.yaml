a probe that runs a command: {container: {readinessProbe: {httpGet: null, exec: {command: [check]}}}, finds: nothing}
no probe: {container: &none {readinessProbe: null}, finds: warning, says: listening or not}
a worker: {container: *none, service: null, finds: nothing}
a startup probe: {container: {<<: *none, startupProbe: {tcpSocket: {port: 8080}}}, finds: info, says: stays in the Service}
another container probes its port:
  {container: *none, sidecars: [{name: b, image: b, readinessProbe: {httpGet: {port: 8080}}}], finds: nothing}
another container probes itself:
  {container: *none, sidecars: [{name: b, image: b, readinessProbe: {httpGet: {port: 9000}}}], finds: info, says: Only b has a readiness probe}
