mqtt: { url: "mqtt://127.0.0.1:${MQTT_PORT:-1884}" }
listen: "http://127.0.0.1:${PORT:-6101}"
admin: { listen: "http://127.0.0.1:${ADMIN_PORT:-6102}" }
log: { level: warning }

# Secrets as short as these are taken only on loopback.
http: { secret: demo-secret, api_key: demo-key }
tracks: { path: "${TRACKS:-tracks}" }
rooms:
  vans:
    tracks: 7d
    http: { send: [location, presence], receive: [location] }
    zones:
      depot: { lat: 52.3731, lon: 4.8922, radius: 150 }
outputs:
  - room: vans
    signals: [enter]
    zones: ["order-*"]
    url: "http://127.0.0.1:${WEB_PORT:-8100}/alerts"
    secret: "${HOOK_SECRET:-demo-secret}"
