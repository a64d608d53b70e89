a Job with labels of its own:
  {others: [{kind: Job, spec: {template: {metadata: {labels: {app: migrate}}}}}], finds: nothing}
a Job with the same labels:
  budget: null
  others: &job
    - kind: Job
      name: migrate
      spec: &pods {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: migrate, image: shop}]}}}
  finds: warning
  says: Service web also selects the pods of Job migrate
a CronJob:
  {budget: null, others: [{kind: CronJob, spec: {jobTemplate: {spec: *pods}}}], finds: warning, says: CronJob web}
a named port keeps it out:
  budget: null
  container: &named {ports: [{name: http, containerPort: 8080}]}
  service: &by-name {spec: {ports: [{port: 80, targetPort: http}]}}
  others: *job
  finds: nothing
but not out of the budget:
  {container: *named, service: *by-name, others: *job, finds: warning, says: allows no eviction while one exists}
a budget that leaves Jobs out:
  container: *named
  service: *by-name
  budget: {spec: {selector: {matchExpressions: [{key: job-name, operator: DoesNotExist}]}}}
  others: *job
  finds: nothing
a worker:
  peer: {template: {spec: &worker {containers: [{name: worker, image: "shop/web:1", args: [celery]}]}}}
  finds: warning
  says: pods of Deployment peer, which show no sign of listening on port 8080
a canary that declares no port: {peer: {template: {spec: {containers: [{name: web, image: "shop/web:2"}]}}}, finds: nothing}
another program on the same port:
  {peer: {template: {spec: {containers: [{name: web, image: other, args: [--port=8080]}]}}}, finds: nothing}
a worker that is scaled to zero: {peer: {replicas: 0, template: {spec: *worker}}, finds: nothing}
a worker that meets the budget alone:
  spec: {template: {metadata: {labels: {tier: front}}}}
  service: {spec: {selector: {tier: front}}}
  budget: {spec: {maxUnavailable: null, minAvailable: 1}}
  peer: {template: {spec: *worker}}
  finds: warning
  says: They alone meet its minAvailable of 1
