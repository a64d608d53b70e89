it is on: {service: &publish {spec: {publishNotReadyAddresses: true}}, finds: warning, says: not ready or are terminating}
it is off: {service: {spec: {publishNotReadyAddresses: false}}, finds: nothing}
a headless Service for peers: {service: {spec: {publishNotReadyAddresses: true, clusterIP: None}}, finds: nothing}
a StatefulSet: {service: *publish, kind: StatefulSet, finds: info, says: not ready or are terminating}
