mqtt: { url: "mqtt://127.0.0.1:${MQTT_PORT:-1884}" }
listen: "http://127.0.0.1:${PORT:-6101}"
admin: { listen: "http://127.0.0.1:${ADMIN_PORT:-6102}" }
log: { level: warning }

# demo-secret works only for a direct request from this machine.
http: { secret: demo-secret, api_key: demo-secret }
pusher: { app_id: "1", key: demo-key, secret: demo-secret, client_events: true }
rooms:
  "{room}":
    managed: true
    totals: true
    reactions: { per_user: 10 }
    http: { send: [like, reaction], receive: [like, reaction] }
    pusher: { likes: "private-likes-{room}", events: [] }
outputs:
  - signals: [stats]
    url: "http://127.0.0.1:${WEB_PORT:-8100}/stats"
    secret: "${HOOK_SECRET:-demo-secret}"
