kind: List
items:
- &a {kind: HorizontalPodAutoscaler, spec: {maxReplicas: 3}}
- *a
---
kind: Deployment
