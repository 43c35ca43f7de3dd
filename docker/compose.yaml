# Copy env.example to .env, fill in its passwords, and run: docker compose up -d --build

x-insight: &insight
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env
  environment:
    DATABASE_URL: postgres://insight@postgres:5432/insight
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    # A proxy on this host reaches the published port from the network's gateway.
    SCHEDULER_INSIGHT_PROXIES: ${SCHEDULER_INSIGHT_PROXIES:-172.29.87.1}
  volumes:
    - data:/data
    # For password files, keytabs and CA files.
    - ./site:/etc/scheduler-insight:ro
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-checked: &checked
  interval: 30s
  timeout: 20s
  start_period: 2m
  retries: 3

services:
  web:
    <<: *insight
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:${WEB_PORT:-8000}:8000"]
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]

  worker:
    <<: *insight
    command: [worker]
    stop_grace_period: 1m
    healthcheck:
      <<: *checked
      test: [CMD, scheduler-insight, worker, --check]

  beat:
    <<: *insight
    command: [beat]
    healthcheck:
      <<: *checked
      test: [CMD, scheduler-insight, beat, --check]

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: insight
      POSTGRES_DB: insight
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checked
      interval: 5s
      # Over TCP, because the server that sets up a new volume listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, insight]

  redis:
    image: redis:7
    restart: unless-stopped
    # What is due is kept in PostgreSQL, so Redis needs to save nothing.
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      <<: *checked
      interval: 5s
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]

volumes:
  data:
  postgres:

networks:
  default:
    ipam:
      config:
        - {subnet: 172.29.87.0/24, gateway: 172.29.87.1}
