# A model server with three common mistakes, which `goodput hpa check` finds in docs/guides/autoscale.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llm
  namespace: serving
spec:
  replicas: 2
  selector:
    matchLabels: {app: llm}
  template:
    metadata:
      labels: {app: llm}
    spec:
      containers:
        - name: vllm
          image: vllm/vllm-openai
          args: [--model, MODEL, --max-num-seqs, "32"]
          ports:
            - {name: http, containerPort: 8000}
