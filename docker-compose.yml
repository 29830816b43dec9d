# The portal, its signer and registrar, PostgreSQL, a real Slurm with a collector, and an OpenID provider, on one machine. See docs/demo.md.
#   docker compose up --build --detach
#   docker compose exec provider cat /stack/secrets/people    # the password of alice, bob and admin

x-locked-down: &locked-down
  # All share one loopback, so that the browser and the portal reach the provider at one address.
  network_mode: service:slurm
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-often: &often
  interval: 5s
  retries: 12

services:
  secrets:
    build: { context: ., target: slurm }
    command: [/opt/compose/secrets.sh]
    network_mode: none
    volumes:
      - secrets:/stack/secrets
      - socket:/stack/socket
      - registrar:/stack/registrar
      - feeds:/stack/feeds

  slurm:
    build: { context: ., target: slurm }
    command: [/opt/compose/slurm.sh]
    # Its daemons run in namespaces of their own.
    privileged: true
    init: true
    stop_grace_period: 1m
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:8081:8081
    volumes:
      - slurm:/stack/slurm
      - keys:/stack/keys
      - settings:/stack/settings
      - feeds:/stack/feeds:ro
    healthcheck:
      <<: *often
      test: [CMD, sh, -c, "test -e /stack/slurm/ready && /stack/slurm/cluster/slurm root scontrol ping"]
      # The first start fetches Slurm.
      start_period: 15m

  postgres:
    image: postgres:15
    network_mode: service:slurm
    command: [postgres, -c, listen_addresses=127.0.0.1]
    environment:
      POSTGRES_USER: portal
      POSTGRES_PASSWORD_FILE: /stack/secrets/postgres
      # Users' jobs run on this loopback too.
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/stack/secrets:ro
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      <<: *often
      test: [CMD, pg_isready, --host=127.0.0.1, --username=portal]

  provider:
    <<: *locked-down
    build: { context: ., target: provider }
    command: [node, /opt/compose/provider.js]
    user: "61100:61100"
    init: true
    volumes:
      - secrets:/stack/secrets:ro
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      <<: *often
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8081/jwks').then((answer) => process.exit(answer.ok ? 0 : 1))"]

  signer:
    <<: *locked-down
    build: { context: ., target: portal }
    command: [hpc-portal, signer]
    user: "61101:61100"
    environment:
      HPC_PORTAL_CONFIG: /stack/settings/portal.toml
    volumes:
      - keys:/stack/keys:ro
      - settings:/stack/settings:ro
      - socket:/stack/socket
    depends_on:
      secrets: { condition: service_completed_successfully }
      slurm: { condition: service_healthy }
    healthcheck:
      <<: *often
      test: [CMD, test, -S, /stack/socket/signer]

  registrar:
    <<: *locked-down
    build: { context: ., target: portal }
    command: [hpc-portal, registrar]
    user: "61102:61100"
    environment:
      HPC_PORTAL_CONFIG: /stack/settings/portal.toml
    volumes:
      - settings:/stack/settings:ro
      - socket:/stack/socket:ro
      - registrar:/stack/registrar
    depends_on:
      signer: { condition: service_healthy }
    healthcheck:
      <<: *often
      test: [CMD, test, -S, /stack/registrar/socket]

  portal:
    <<: *locked-down
    build: { context: ., target: portal }
    command: [/opt/compose/portal.sh]
    user: "61100:61100"
    environment:
      HPC_PORTAL_CONFIG: /stack/settings/portal.toml
    volumes:
      - secrets:/stack/secrets:ro
      - settings:/stack/settings:ro
      - socket:/stack/socket:ro
      - registrar:/stack/registrar:ro
      - feeds:/stack/feeds
    depends_on:
      postgres: { condition: service_healthy }
      provider: { condition: service_healthy }
      registrar: { condition: service_healthy }
      signer: { condition: service_healthy }
    healthcheck:
      <<: *often
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/readyz"]

volumes:
  feeds:
  keys:
  postgres:
  registrar:
  secrets:
  settings:
  slurm:
  socket:
