# PostgreSQL for a portal that runs on this host. See docs/setup.md.
#   POSTGRES_PASSWORD=… docker compose up --detach
services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: portal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    ports:
      - 127.0.0.1:5432:5432
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --username=portal]
      interval: 5s
    restart: unless-stopped

volumes:
  postgres:
