mqtt: { url: "mqtt://127.0.0.1:${MQTT_PORT:-1884}" }
listen: "http://127.0.0.1:${PORT:-6101}"
admin: { listen: "http://127.0.0.1:${ADMIN_PORT:-6102}" }
log: { level: warning }

http: {}
rooms:
  stream:
    http: { open: true, send: [like], receive: [like] }
    totals: true
    reactions: { allow: [❤️], per_user: 10 }
    crowd: { rate: 20 }
