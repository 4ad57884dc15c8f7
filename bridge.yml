# Gangway on one machine. docs/operators/configuration.md has every key; `gangway check` validates this file.
version: 1

mqtt:
  url: mqtt://127.0.0.1:1883
  root: live                        # signals are on live/<room>/<signal>/<user>

listen:                             # where apps connect, whatever their protocol
  - http://127.0.0.1:6001

admin:
  listen: http://127.0.0.1:6002     # health, metrics, and a console for this machine only

# demo-secret works only for a direct request from this machine, and never through a proxy.
# For real use, write ${PUSHER_SECRET} or { file: PATH } in its place.
pusher:
  app_id: "1"
  key: demo-key
  secret: demo-secret
  client_events: true               # apps send reactions and locations as client events
  guests: true                      # anyone may like and join the lobby, with no backend of yours

socketio:
  secret: demo-secret               # verifies HS256 tokens that hold sub, room and exp

videosdk:
  secret: demo-secret               # its SDK needs an https listener: see docs/apps/videosdk.md

http:
  secret: demo-secret               # the same tokens, for /rooms/<room>
  api_key: demo-secret              # for your backend

rooms:
  lobby:
    pusher: { likes: likes, presence: presence-chat }
    socketio: { namespace: /, open: true }      # open: no token needed
    videosdk: { room: lobby }
    http: { open: true }
  "{room}":                         # any other room, each behind a signature or a token
    pusher: { likes: "private-likes-{room}", presence: "presence-room-{room}" }
    socketio: { namespace: "/{room}" }
    videosdk: { room: "{room}" }
    http: {}

outputs:                            # each signal of the lobby again, as each kind of app would see it
  - { room: lobby, topic: mirror/pusher, format: pusher }
  - { room: lobby, topic: mirror/socketio, format: socketio }
  - { room: lobby, topic: mirror/videosdk, format: videosdk }
