# Set GANGWAY_SECRET, GANGWAY_ADMIN_TOKEN and GANGWAY_MQTT_PASSWORD, each to the output of `openssl rand -hex 32`. Then:
#   docker compose up
# To give a device a login:
#   docker compose exec -u mosquitto mosquitto mosquitto_passwd /mosquitto/data/passwords van12
#   docker compose restart mosquitto
# The ports are published on loopback only, since none has TLS.
services:
  mosquitto:
    image: eclipse-mosquitto:2
    user: mosquitto
    environment:
      GANGWAY_MQTT_PASSWORD: ${GANGWAY_MQTT_PASSWORD:?give the gateway a password for the broker}
    command:
      - sh
      - -ec
      - |
        umask 077
        touch /mosquitto/data/passwords
        mosquitto_passwd -b /mosquitto/data/passwords gangway "$$GANGWAY_MQTT_PASSWORD"
        exec mosquitto -c /mosquitto/config/mosquitto.conf
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - ../mosquitto/gangway.acl:/mosquitto/config/gangway.acl:ro
      - mosquitto:/mosquitto/data
    ports: ["127.0.0.1:1883:8883"]
    # It saves its queues as it stops, and must not be killed before it has.
    stop_grace_period: 90s
    restart: unless-stopped

  gangway:
    build: { context: ../.., dockerfile: packaging/docker/Dockerfile }
    environment:
      GANGWAY_SECRET: ${GANGWAY_SECRET:?give the doors a secret}
      GANGWAY_ADMIN_TOKEN: ${GANGWAY_ADMIN_TOKEN:?give the console a token}
      GANGWAY_MQTT_PASSWORD: ${GANGWAY_MQTT_PASSWORD:?give the gateway a password for the broker}
    volumes: ["./bridge.yml:/etc/gangway/bridge.yml:ro"]
    ports: ["127.0.0.1:6001:6001", "127.0.0.1:6002:6002"]
    depends_on: [mosquitto]
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped

volumes:
  mosquitto:
