apiVersion: v1
kind: Service
metadata:
  name: stepwatch
spec:
  selector:
    app.kubernetes.io/name: stepwatch
  ports:
    - name: http
      port: 80
      targetPort: http
