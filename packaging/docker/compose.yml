# GANGWAY_SECRET=… GANGWAY_ADMIN_TOKEN=… docker compose -f packaging/docker/compose.yml up
# The ports are published on loopback only, since this broker lets anyone in.
services:
  mosquitto:
    image: eclipse-mosquitto:2
    volumes: ["./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro"]
    ports: ["127.0.0.1:1883:1883"]
    restart: unless-stopped

  gangway:
    build: { context: ../.., dockerfile: packaging/docker/Dockerfile }
    environment:
      GANGWAY_SECRET: ${GANGWAY_SECRET:?give the doors a secret}
      GANGWAY_ADMIN_TOKEN: ${GANGWAY_ADMIN_TOKEN:?give the console a token}
    volumes: ["./bridge.yml:/etc/gangway/bridge.yml:ro"]
    ports: ["127.0.0.1:6001:6001", "127.0.0.1:6002:6002"]
    depends_on: [mosquitto]
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
