apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
images:
  # Your own build of deploy/Dockerfile.
  - name: stepwatch
    newName: registry.example.com/stepwatch
    newTag: 0.1.0
configMapGenerator:
  - name: stepwatch-settings
    literals:
      - STEPWATCH_PUBLIC_URL=https://stepwatch.example.com
      - STEPWATCH_PARSE_WORKERS=2
      - STEPWATCH_LOG_FORMAT=json
