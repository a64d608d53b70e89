it matches: {finds: nothing}
a label too many: {service: {spec: {selector: {role: server}}}, finds: warning, says: These pods lack role=server}
a misspelt value: {service: {spec: {selector: {app: wbe}}}, finds: warning, says: has no endpoints}
another name, the same app:
  {service: {metadata: {name: shop}, spec: {selector: {tier: front}}}, finds: warning, says: Service shop selects no}
a Service for another component:
  {service: {metadata: {name: shop}, spec: {selector: {component: api}}}, finds: nothing}
a Service for another application: {service: {metadata: {name: shop}, spec: {selector: {app: shop}}}, finds: nothing}
it selects another workload:
  {service: {spec: {selector: {app: other}}}, peer: {template: {metadata: {labels: {app: other}}}}, finds: nothing}
a leader's Service beside one for all pods:
  others: [{kind: Service, name: leader, spec: {selector: {app: web, role: leader}, ports: [{port: 8080}]}}]
  finds: nothing
a budget: {budget: {spec: {selector: {matchLabels: {app: wbe}}}}, finds: warning, says: protects nothing}
a port's name that no container has:
  {service: {spec: {ports: [{port: 80, targetPort: http}]}}, finds: warning, says: declares a port named http}
a port that is only for debugging: {service: {spec: {ports: [{port: 6060, targetPort: debug}]}}, finds: nothing}
a port that a variable stands for: {service: {spec: {ports: [{port: 80, targetPort: "${PORT}"}]}}, finds: nothing}
a label that a variable stands for: {service: {spec: {selector: {app: "${NAME}"}}}, finds: nothing}
a Service for a Rollout's experiment: {kind: Rollout, service: {spec: {selector: {app: web-preview}}}, finds: nothing}
