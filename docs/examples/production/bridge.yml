# For both gateways. The second has PORT and ADMIN_PORT in its environment. Secrets are in files beside this one.
version: 1

mqtt:
  url: "mqtt://127.0.0.1:${MQTT_PORT:-1883}"
  username: gangway
  password: { file: mqtt.secret }

listen: "http://127.0.0.1:${PORT:-6001}"
trusted_proxies: [127.0.0.1]        # nginx

admin:
  listen: "http://127.0.0.1:${ADMIN_PORT:-6002}"
  token: { file: admin.secret }

shutdown:
  drain: "${DRAIN:-10s}"            # apps are moved to the other gateway a few at a time

http:
  secret: { file: token.secret }
  api_key: { file: api.secret }

rooms:
  stream:
    http: {}
    totals: true
    presence: { grace: 15s }        # longer than an app takes to reconnect
