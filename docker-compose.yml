# An outside Redis, for a machine that has Docker. studyq does not need it: without one, it runs its own.
#
#   export STUDYQ_REDIS_PASSWORD=$(openssl rand -hex 24)
#   docker compose up --detach
#   export STUDYQ_REDIS_URL=redis://:$STUDYQ_REDIS_PASSWORD@127.0.0.1:6379
services:
  redis:
    image: valkey/valkey:8-alpine
    restart: unless-stopped
    environment:
      PASSWORD: ${STUDYQ_REDIS_PASSWORD:?choose a password for Redis}
    # The password goes in on standard input, since other users can read a command line.
    command:
      - sh
      - -c
      - |
        exec docker-entrypoint.sh valkey-server - <<END
        requirepass "$$PASSWORD"
        appendonly yes
        appendfsync always
        maxmemory-policy noeviction
        END
    ports:
      - 127.0.0.1:${STUDYQ_REDIS_PORT:-6379}:6379
    volumes:
      - redis-data:/data

volumes:
  redis-data:
