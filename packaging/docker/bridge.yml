version: 1
mqtt: { url: "mqtt://mosquitto:1883", username: gangway, password: "${GANGWAY_MQTT_PASSWORD}" }
listen: http://0.0.0.0:6001
admin: { listen: "http://0.0.0.0:6002", token: "${GANGWAY_ADMIN_TOKEN}" }
pusher: { app_id: "1", key: gangway, secret: "${GANGWAY_SECRET}", client_events: true }
socketio: { secret: "${GANGWAY_SECRET}" }
rooms:
  "{room}":
    pusher: { likes: "private-likes-{room}", presence: "presence-room-{room}" }
    socketio: { namespace: "/{room}" }
