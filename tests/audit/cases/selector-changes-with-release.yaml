a version on the pods alone:
  {spec: &versioned {template: {metadata: {labels: &version {app.kubernetes.io/version: 1.4.0}}}}, finds: nothing}
in the Service's selector:
  {spec: *versioned, service: {spec: {selector: *version}}, finds: warning, says: no endpoint until a new pod is ready}
in the budget's:
  {spec: *versioned, budget: {spec: {selector: {matchLabels: *version}}}, finds: warning, says: no longer protects}
one Deployment for each version:
  {spec: {<<: *versioned, selector: {matchLabels: *version}}, service: {spec: {selector: *version}}, finds: nothing}
the image's tag:
  container: {image: "shop/web:3f9c2ab"}
  spec: {template: {metadata: {labels: &commit {commit: 3f9c2ab}}}}
  service: {spec: {selector: *commit}}
  finds: warning
  says: selects by commit
a subset's name:
  container: {image: "shop/web:v1"}
  spec: {template: {metadata: {labels: &subset {version: v1}}}}
  service: {spec: {selector: *subset}}
  finds: nothing
