a budget: {finds: nothing}
none: {budget: null, finds: info, says: No PodDisruptionBudget}
one for other pods: {budget: {spec: {selector: {matchLabels: {app: db}}}}, finds: info, says: No PodDisruptionBudget}
one by expression:
  budget: {spec: {selector: {matchLabels: null, matchExpressions: [{key: app, operator: In, values: [db, web]}]}}}
  finds: nothing
an empty selector selects all: {budget: {spec: {selector: {matchLabels: null}}}, finds: nothing}
a worker: {budget: null, service: null, finds: nothing}
