# What this folder was recorded with. Each run adds its own addresses.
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
http: { secret: token-secret, api_key: backend-key }
rooms:
  lobby:
    pusher: { likes: likes, presence: presence-chat }
    socketio: { namespace: / }
    videosdk: { room: lobby }
  vans:
    http: { timeout: 1h }
    totals: true
    presence: { remember: 7d }
    zones:
      depot: { lat: 52.3731, lon: 4.8922, radius: 80 }
  stage:
    http: {}
    presence: { grace: 10m }
inputs:
  - { format: owntracks, room: lobby }
  - { topic: "boats/{user}/gps", signal: location, room: lobby, timeout: 1h }
  - { topic: "buttons/{user}", signal: like, room: vans, fields: { event_id: press } }
  - { format: sparkplug, room: vans, fields: { lat: GPS/Lat, lon: GPS/Lon } }
outputs:
  - { room: lobby, signals: location, topic: "map/{room}/{user}", format: geojson, retain: true }
  - { room: vans, signals: [presence, zone, reaction], url: "${ALERTS}", payload: "{user} {event}" }
homeassistant: { rooms: [lobby] }
