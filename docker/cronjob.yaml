# A nightly backup to S3. Push the image to your registry, name it below, and create the secret:
#   kubectl create secret generic myhaul --from-file=db-password --from-file=s3-key-id --from-file=s3-secret
apiVersion: batch/v1
kind: CronJob
metadata:
  name: myhaul-backup
spec:
  schedule: "15 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 82800
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          # Otherwise a service named myhaul would set MYHAUL_PORT.
          enableServiceLinks: false
          terminationGracePeriodSeconds: 60
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: myhaul
              image: myhaul
              args: [backup, -o, "s3://acme-backups/db1", --keep-daily, "14", --keep-monthly, "12", --log-format, json]
              env:
                - {name: MYHAUL_HOST, value: db1}
                - {name: MYHAUL_USER, value: backup}
                - {name: MYHAUL_PASSWORD_FILE, value: /run/secrets/myhaul/db-password}
                - {name: AWS_REGION, value: us-east-1}
                - {name: AWS_ACCESS_KEY_ID_FILE, value: /run/secrets/myhaul/s3-key-id}
                - {name: AWS_SECRET_ACCESS_KEY_FILE, value: /run/secrets/myhaul/s3-secret}
              resources:
                requests: {cpu: "1", memory: 512Mi}
                # The limit of CPUs sets the number of threads.
                limits: {cpu: "4", memory: 1Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: secrets, mountPath: /run/secrets/myhaul, readOnly: true}
          volumes:
            - name: secrets
              secret: {secretName: myhaul, defaultMode: 0440}
