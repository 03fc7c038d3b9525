# Two nodes on PostgreSQL behind nginx. It needs ARENA_SECRET_KEY, from `arena new-key`, and POSTGRES_PASSWORD, in letters and digits.
name: arena

services:
  arena:
    build: ..
    deploy:
      replicas: 2
    restart: unless-stopped
    # Calls in flight are given the time to land.
    stop_grace_period: 3m
    environment:
      ARENA_CONFIG: /etc/arena.toml
      ARENA_DATABASE_URL: postgres://arena:${POSTGRES_PASSWORD:?}@postgres/arena
      ARENA_SECRET_KEY: ${ARENA_SECRET_KEY:?}
      ARENA_URL: ${ARENA_URL:-http://127.0.0.1:8787}
    volumes:
      - ./arena.toml:/etc/arena.toml:ro
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: arena
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=arena]
      interval: 2s
      retries: 30

  nginx:
    image: nginx:1.28
    restart: unless-stopped
    ports:
      - 127.0.0.1:8787:8080
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on:
      - arena

volumes:
  database:
