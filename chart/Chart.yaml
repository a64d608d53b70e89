apiVersion: v2
name: lastcall
description: Audits how workloads shut down, and drills their rollouts under load.
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.29.0-0"
