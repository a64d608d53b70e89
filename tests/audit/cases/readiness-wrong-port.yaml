the port that is served: {finds: nothing}
a name that is not declared: {container: {readinessProbe: {httpGet: {port: http}}}, finds: error, says: no port named http}
the Service's outer port: {container: {readinessProbe: {httpGet: {port: 80}}}, finds: warning, says: serves on 8080}
an exporter's port:
  container: &other {readinessProbe: {httpGet: {port: 9113}}}
  sidecars: [{name: exporter, image: exporter, ports: [{containerPort: 9113}]}]
  finds: warning
  says: is that of exporter
a port that nothing mentions: {container: *other, finds: info, says: mentions port 9113}
a port that an option names: {container: {<<: *other, args: ["--health=:9113"]}, finds: nothing}
a port that the liveness probe shares: {container: {<<: *other, livenessProbe: {tcpSocket: {port: 9113}}}, finds: nothing}
