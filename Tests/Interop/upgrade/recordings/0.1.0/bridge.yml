# What retained.jsonl was recorded with. Each run adds its own addresses.
version: 1
mqtt: { root: live }
pusher:
  app_id: "1"
  key: demo-key
  secret: demo-secret
  client_events: true
  guests: true
  subscription_counts: true
  watchlists: true
socketio: { secret: demo-secret }
videosdk: { secret: demo-secret }
rooms:
  lobby:
    pusher: { likes: likes, presence: presence-chat }
    socketio: { namespace: / }
    videosdk: { room: lobby }
inputs:
  - { format: owntracks, room: lobby }
  - { topic: "boats/{user}/gps", signal: location, room: lobby, timeout: 1h }
outputs:
  - { signals: location, topic: "map/{room}/{user}", format: geojson, retain: true }
homeassistant: { rooms: [lobby] }
