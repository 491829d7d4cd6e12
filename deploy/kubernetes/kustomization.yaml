# The collector, two workers and the status page. Set the image and settings here or in an overlay: docs/operate/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: statusflow

resources:
  - namespace.yaml
  - rbac.yaml
  - collector.yaml
  - worker.yaml
  - serve.yaml
  # Once there is a receiver, such as STATUSFLOW_SLACK_URL in the Secret named statusflow:
  # - notify.yaml

images:
  - name: statusflow
    newName: statusflow
    newTag: latest

configMapGenerator:
  - name: statusflow
    literals:
      - STATUSFLOW_BOOTSTRAP_SERVERS=kafka:9092
      # Each cluster that writes to the same topics needs a name of its own. To change one, first retire the old name.
      - STATUSFLOW_CLUSTER=default

labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: statusflow
