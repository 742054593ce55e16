# A database, and one-shot runs of myhaul beside it. Build the image as the Dockerfile says. In this folder, put
# the password in db-password.txt, and then:
#   docker compose run --rm myhaul                    # a backup
#   docker compose run --rm myhaul info -d /backups   # any other command
services:
  db:
    image: mysql:8.4
    environment:
      MYSQL_ROOT_PASSWORD_FILE: /run/secrets/db-password
    secrets: [db-password]
    volumes: ["data:/var/lib/mysql"]
    healthcheck:
      # Over TCP, which the server offers only once it is set up.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
      interval: 5s
      retries: 30

  myhaul:
    image: myhaul
    pull_policy: never
    profiles: [tools]
    command: [backup, -o, /backups, --keep-daily, "7", --keep-weekly, "4"]
    environment:
      MYHAUL_HOST: db
      MYHAUL_USER: root
      MYHAUL_PASSWORD_FILE: /run/secrets/db-password
    secrets: [db-password]
    volumes: ["backups:/backups"]
    # Compose mounts a secret with the owner and mode of its file, so this is that file's owner.
    user: "1000:1000"
    read_only: true
    cap_drop: [ALL]
    depends_on:
      db:
        condition: service_healthy

secrets:
  db-password:
    file: db-password.txt

volumes:
  data:
  backups:
