# Every key of the releases' schemas. It is checked and never run.
version: 1
x-anchors: { all: &all [like, reaction, presence, location] }
mqtt:
  url: mqtts://127.0.0.1:8883
  username: gangway
  password: { file: secret }
  ca: ca.pem
  cert: cert.pem
  key: key.pem
  keepalive: 20s
  root: site/live
brokers:
  network:
    url: mqtts://127.0.0.1:8884
    protocol: 3.1.1
    client_id: ours
    username: gangway
    password: { file: secret }
    ca: ca.pem
    cert: cert.pem
    key: key.pem
    keepalive: 20s
    qos: 0
listen:
  - http://127.0.0.1:6001
  - { url: "https://127.0.0.1:6443", cert: cert.pem, key: key.pem }
trusted_proxies: [127.0.0.1, 10.0.0.0/8]
admin:
  listen: https://127.0.0.1:6002
  cert: cert.pem
  key: key.pem
  console: yes
  token: { file: secret }
  watch_token: { file: url }
  hosts: [gangway.example.com]
  tiles: "https://tiles.example.com/{z}/{x}/{y}.png"
  tiles_attribution: Example
presence: { wills: 50 }
location: { ttl: 1.5h }
shutdown: { drain: 500ms }
log: { level: debug, format: json }
limits:
  connections: 5000
  header_size: 8KiB
  header_time: 5s
  body_size: 2MB
  body_time: 1m
  idle_time: 60
  message_size: 500kB
  send_queue: 4MiB
  total_send_queue: 1GiB
  payload_size: 32768
  json_depth: 16
  subscriptions: 100
  messages_per_second: 50
  rooms: 1000
  members: 10000
  positions: 10000
  topics_per_user: 100
  event_ids: 10000
  outbox: 16MiB
  guests: 10
  connections_per_address: 100
  member_data: 64MiB
  position_data: 64MiB
  public_channels: 1000
  seen: 1000
  total_receive_buffer: 256MiB
pusher:
  app_id: 007
  key: "${UNSET_KEY:-key}"
  secret: { file: secret }
  client_events: true
  guests: lobby
  activity_timeout: 60s
  pong_timeout: 10s
  path_prefix: /ws
  subscription_counts: on
  watchlists: true
  authorization_timeout: 30s
  cached_channels: 100
  cache_size: 1MiB
  webhooks:
    - http://127.0.0.1:8000/hooks
    - url: { file: url }
      events: [channel_occupied, channel_vacated, member_added, member_removed, client_event, cache_miss, subscription_count]
      channel_prefix: presence-
      batch: true
      ca: ca.pem
      timeout: 5s
      queue: 100
socketio:
  secret: { file: secret }
  ping_interval: 10s
  ping_timeout: 5s
  connect_timeout: 20s
  origins: [https://example.com]
http:
  secret: { file: secret }
  api_key: { file: url }
  origins: [https://example.com]
videosdk:
  secret: { file: secret }
  likes: [❤️, 👍]
  history: { messages: 10, size: 1MiB, lifetime: 1d }
rooms:
  lobby:
    crowd: { rate: 20 }
    pusher: { likes: likes, presence: presence-chat, location: "private-van-{user}", send: *all, receive: *all }
    socketio: { namespace: /, open: true, events: [chat], send: like, receive: *all }
    videosdk:
      room: lobby
      send: *all
      receive: [reaction]
      relay:
        room: abcd-efgh-ijkl
        token: { file: secret }
        api_url: https://127.0.0.1:8443
        ca: ca.pem
        name: Bridge
        region: eu001
        rate: 10
        ping_interval: 5s
  vans:
    totals: true
    presence: { grace: 15s, remember: 7d }
    reactions: { allow: [❤️, 🔥], per_user: 5 }
    zones:
      depot: { lat: 52.3731, lon: 4.8922, radius: 80, margin: 10 }
      districts: { file: districts.geojson, dwell: 30s }
    http: { open: true, timeout: 5m, send: *all, receive: *all }
    pusher:
      presence: presence-vans
      names: { like: client-heart, reaction: client-emoji, location: client-gps, stats: counts }
    socketio:
      names: { like: heart, reaction: emoji, location: gps, update: moved, join: came, disappear: went, stats: counts }
  stage:
    videosdk:
      relay: { room: mnop-qrst-uvwx, api_key: key, secret: { file: secret }, api_url: "https://127.0.0.1:8443" }
  "{room}":
    pusher: { likes: "likes-{room}", presence: "presence-room-{room}" }
    socketio: { namespace: "/{room}" }
    videosdk: { room: "{room}" }
inputs:
  - { format: zigbee2mqtt, room: lobby, values: { single: like, "*": 🎉 }, quiet: 10s, name: buttons }
  - { topic: [gate/state, gate/status], signal: presence, room: lobby, user: gate, parent: hub/state, fields: { value: $ } }
  - topic: fleet/+/telemetry
    signal: location
    timeout: 5m
    when: { kind: [fix, estimate] }
    fields:
      user: unit.serial
      room: unit.depot
      name: unit.name
      time: at
      event_id: id
      lat: "fixes[0].y"
      lon: "fixes[0].x"
      accuracy: cm
      altitude: feet
      speed: kmh
      heading: radians
    scale: { lat: 1e-6, lon: 1e-6, accuracy: 0.01, altitude: 0.3048, speed: 0.27778, heading: 57.2958 }
  - { format: sparkplug, room: vans, rebirth: true, fields: { lat: GPS/Lat, lon: GPS/Lon } }
  - topic: herd/up
    broker: network
    signal: location
    room: vans
    each: records
    fields: { user: cow, device: collar }
    keep: { battery: status.battery }
    names: names.csv
outputs:
  - { topic: "alerts/{zone}", broker: network, room: vans, signals: enter, zones: [depot] }
  - url: { file: url }
    signals: like
    payload: "{user} likes it"
    content: text
    secret: { file: secret }
    ca: ca.pem
    timeout: 5s
    queue: 100
  - { topic: "map/{room}/{user}/{signal}", format: geojson, room: lobby, signals: [location], qos: 0, retain: true }
homeassistant: { prefix: ha, rooms: [lobby], remove_after: 1h }
