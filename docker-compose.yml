# A cluster on one machine. Write .env first: docs/deploy.md shows how.

x-feedwright: &feedwright
  build: &build
    context: .
    dockerfile: ops/Dockerfile
    target: crawler
  # Any other FEEDWRIGHT_ setting goes in .env.
  env_file: .env
  environment:
    FEEDWRIGHT_DATABASE_URL: postgresql://feedwright:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/feedwright
    FEEDWRIGHT_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    FEEDWRIGHT_API_TOKEN: ${FEEDWRIGHT_API_TOKEN:?set it in .env}
    # With no address or proxy, each pool leaves by the default route of its own network.
    FEEDWRIGHT_EGRESSES: ${FEEDWRIGHT_EGRESSES:-a=,b=}
    FEEDWRIGHT_LISTEN: 0.0.0.0:8400
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  networks: [backend]
  # A worker that is stuck exits, and counts on this.
  restart: unless-stopped
  stop_grace_period: 30s
  init: true
  read_only: true
  # On disk, because large downloads wait here so as not to fill the memory.
  volumes: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local

x-health: &health
  interval: 30s
  timeout: 10s
  retries: 3
  start_period: 60s

services:
  postgres:
    image: postgres:17
    # Each Feedwright process opens at most 12 connections.
    command: postgres -c max_connections=300 -c shared_buffers=${POSTGRES_SHARED_BUFFERS:-512MB} -c max_wal_size=4GB
    environment:
      POSTGRES_USER: feedwright
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_INITDB_ARGS: --locale=C --encoding=UTF8
    healthcheck:
      <<: *health
      # Over TCP, which stays shut while the image is still setting the database up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=feedwright]
      interval: 5s
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    networks: [backend]
    restart: unless-stopped
    stop_grace_period: 2m
    logging: *logging

  redis:
    image: redis:8
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?set it in .env}", --save, "300", "1"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
    volumes: ["redis:/data"]
    networks: [backend]
    restart: unless-stopped
    logging: *logging

  migrate:
    <<: *feedwright
    command: [feedwright, migrate]
    depends_on:
      postgres: {condition: service_healthy}
    restart: "no"

  beat:
    <<: *feedwright
    command: [feedwright, beat]
    healthcheck:
      <<: *health
      test: [CMD, python, -m, crawler.monitor.alive, beat]

  worker-a:
    <<: *feedwright
    command: [feedwright, worker, --egress, a, --name, a]
    deploy: {replicas: "${WORKERS_PER_POOL:-1}"}
    healthcheck:
      <<: *health
      test: [CMD, python, -m, crawler.monitor.alive, worker, a]
    networks: [backend, egress-a]

  worker-b:
    <<: *feedwright
    command: [feedwright, worker, --egress, b, --name, b]
    deploy: {replicas: "${WORKERS_PER_POOL:-1}"}
    healthcheck:
      <<: *health
      test: [CMD, python, -m, crawler.monitor.alive, worker, b]
    networks: [backend, egress-b]

  browser:
    <<: *feedwright
    profiles: [browser]
    build: {<<: *build, target: browser}
    command: [feedwright, worker, --egress, a, --browser, --name, browser]
    healthcheck:
      <<: *health
      test: [CMD, python, -m, crawler.monitor.alive, worker, browser]
    networks: [backend, egress-a]
    # Chromium's own sandbox needs user namespaces, which Docker's system call filter forbids.
    security_opt: ["no-new-privileges:true", "seccomp=unconfined"]
    shm_size: 512mb
    mem_limit: 2g

  web:
    <<: *feedwright
    command: [feedwright, serve]
    healthcheck:
      <<: *health
      test: [CMD, python, -m, crawler.monitor.alive, port, "8400", /readyz]
    # Plain HTTP, so only the host itself reaches it. Put a proxy with TLS in front.
    ports: ["${WEB_PORT:-127.0.0.1:8400}:8400"]
    networks: [backend, front]

  flower:
    <<: *feedwright
    command: [feedwright, flower, --listen, "0.0.0.0:5555"]
    healthcheck:
      <<: *health
      test: [CMD, python, -m, crawler.monitor.alive, port, "5555", /healthcheck]
    ports: ["127.0.0.1:5555:5555"]
    networks: [backend, front]

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
    volumes:
      - ./ops/prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./ops/prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    secrets: [metrics_token]
    ports: ["127.0.0.1:9090:9090"]
    networks: [front]
    restart: unless-stopped
    logging: *logging

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_USER: feedwright
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/metrics_token
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/feedwright/dashboard.json
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
    volumes:
      - ./ops/grafana/datasource.yml:/etc/grafana/provisioning/datasources/feedwright.yml:ro
      - ./ops/grafana/provider.yml:/etc/grafana/provisioning/dashboards/feedwright.yml:ro
      - ./ops/grafana/dashboard.json:/etc/feedwright/dashboard.json:ro
      - grafana:/var/lib/grafana
    secrets: [metrics_token]
    ports: ["127.0.0.1:3000:3000"]
    networks: [front]
    restart: unless-stopped
    logging: *logging

networks:
  backend: {internal: true}
  front: {}
  # ops/compose.addresses.yml gives these two an address each.
  egress-a: {}
  egress-b: {}

secrets:
  # From `feedwright token create prometheus --scope metrics`. Only the monitoring profile needs it.
  metrics_token: {environment: METRICS_TOKEN}

volumes:
  postgres: {}
  redis: {}
  prometheus: {}
  grafana: {}
