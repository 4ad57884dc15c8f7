mqtt: { url: "mqtt://127.0.0.1:${MQTT_PORT:-1884}" }
listen: "http://127.0.0.1:${PORT:-6101}"
admin: { listen: "http://127.0.0.1:${ADMIN_PORT:-6102}" }
log: { level: warning }

# demo-secret works only for a direct request from this machine.
http: { secret: demo-secret }
rooms:
  office:
    http: { open: true, send: [presence], receive: [presence] }
    presence: { grace: 2s, remember: 7d }
