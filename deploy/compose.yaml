# docs/servers.md says how to use this.
name: congruence

x-congruence: &congruence
  image: congruence
  pull_policy: never
  restart: unless-stopped
  init: true
  environment:
    DATABASE_URL: postgres://congruence:${POSTGRES_PASSWORD:?Set it in deploy/.env}@postgres/congruence
    REDIS_URL: redis://redis/0
    CONGRUENCE_SECRET_KEY: ${CONGRUENCE_SECRET_KEY:?Set it in deploy/.env}
    CONGRUENCE_URL: ${CONGRUENCE_URL:?Set it in deploy/.env}
    CONGRUENCE_PROXY: "1"
  env_file: .env
  volumes: ["files:/data/files", "backups:/data/backups", "cache:/home/congruence/.cache"]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *congruence
    # The workers use this image too.
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [up, --only, web, --host, 0.0.0.0]
    # For the proxy on this machine alone.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready')"]
      start_period: 2m

  worker:
    <<: *congruence
    command: [up, --only, default]

  cpu-worker:
    <<: *congruence
    profiles: [cpu]
    command: [up, --only, models, long]

  gpu-worker:
    <<: *congruence
    profiles: [gpu]
    command: [up, --only, models, long]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 1gb
    # The last two keep failed statements, which quote dialogue text, out of the log.
    command: [postgres, -c, shared_buffers=512MB, -c, work_mem=32MB, -c, random_page_cost=1.1, -c, max_connections=200,
              -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment: {POSTGRES_USER: congruence, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}"}
    volumes: ["database:/var/lib/postgresql"]
    healthcheck: {test: [CMD, pg_isready, --host, 127.0.0.1, --username, congruence], interval: 5s}

  redis:
    image: valkey/valkey:9
    restart: unless-stopped
    command: [valkey-server, --save, "", --maxmemory-policy, noeviction]

volumes: {database: {}, files: {}, backups: {}, cache: {}}
