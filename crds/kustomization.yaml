apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - clusterresilienceprofiles.yaml
  - drillrecords.yaml
  - resiliencedrills.yaml
  - resilienceprofiles.yaml
  - routinglags.yaml
  - shutdownhistories.yaml
