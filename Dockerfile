# The last stage is the portal's image. docker-compose.yml also builds a Slurm and an OpenID provider to try it with.

FROM rust:1-bookworm AS build
RUN rustup target add wasm32-unknown-unknown \
    && apt-get update \
    && apt-get install --yes --no-install-recommends nodejs npm
WORKDIR /source
COPY . .
RUN PORTAL_WASM=require PORTAL_LIBRARIES=require cargo build --release --locked --workspace \
    && cargo rustc --release --locked -p hpc-portal-connector --bin hpc-portal-connector -- -C target-feature=+crt-static

FROM debian:bookworm-slim AS base
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 61100 hpc-portal \
    && useradd --uid 61100 --gid 61100 --no-create-home hpc-portal \
    && useradd --uid 61101 --gid 61100 --no-create-home hpc-portal-signer \
    && useradd --uid 61102 --gid 61100 --no-create-home hpc-portal-registrar \
    && install -d -m 700 -o 61100 -g 61100 /var/lib/hpc-portal
COPY deploy/compose/*.sh /opt/compose/

FROM base AS slurm
RUN apt-get update && apt-get install --yes --no-install-recommends debian-archive-keyring jq
COPY --from=build /source/target/release/hpc-portal-sandbox /source/target/release/hpc-portal-probe /usr/local/bin/

FROM node:20-bookworm-slim AS provider
WORKDIR /opt/compose
COPY deploy/compose/package*.json deploy/compose/provider.js ./
RUN npm ci --omit=dev
USER 61100:61100

FROM base AS portal
COPY --from=build /source/target/release/hpc-portal /source/target/release/hpc-portal-connector /usr/local/bin/
USER 61100:61100
WORKDIR /var/lib/hpc-portal
ENV HPC_PORTAL_CONFIG=/etc/hpc-portal/portal.toml
EXPOSE 8080
CMD ["hpc-portal", "serve"]
