import Crypto
import Glibc
import Text

extension Command {
    static let initialize = Command(
        name: "init", summary: "Write a new configuration file, with fresh secrets and nothing open", flags: [.config],
        example: "gangway init -c /etc/gangway/bridge.yml"
    ) { arguments in
        let path = arguments.configPath
        let file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0o600)
        guard file >= 0 else {
            let reason = errno == EEXIST ? "it exists already, and is left as it is" : String(cString: strerror(errno))
            Console.error("gangway init: cannot write \(path): \(reason)")
            return ExitStatus.failure
        }
        guard Console.write(Bytes(freshConfiguration), to: file), close(file) == 0 else {
            Console.error("gangway init: cannot write \(path): \(String(cString: strerror(errno)))")
            unlink(path)
            return ExitStatus.failure
        }
        return Console.print("Wrote \(path). It holds secrets, so only you can read it.")
    }

    private static var freshConfiguration: String {
        """
        # `gangway check` validates this file, and SIGHUP reloads it.
        version: 1

        mqtt:
          url: mqtt://127.0.0.1:1883
          # username: gangway
          # password: ${MQTT_PASSWORD}

        listen:
          - http://127.0.0.1:6001
          # - { url: "https://0.0.0.0:443", cert: fullchain.pem, key: privkey.pem }

        admin:
          listen: http://127.0.0.1:6002
          token: "\(randomBytes(16).hex)"

        pusher:
          app_id: "1"
          key: "\(randomBytes(10).hex)"
          secret: "\(randomBytes(32).hex)"
          client_events: true

        socketio:
          secret: "\(randomBytes(32).hex)"

        videosdk:
          secret: "\(randomBytes(32).hex)"

        http:
          secret: "\(randomBytes(32).hex)"
          api_key: "\(randomBytes(32).hex)"

        # To post signals to your backend. A Standard Webhooks library checks them with this secret.
        # outputs:
        #   - url: https://example.com/hooks
        #     signals: [presence]
        #     secret: "whsec_\(randomBytes(32).base64)"

        # Every door asks for a signature or a token; `gangway token` makes one.
        # These rooms suit a large audience. Apps get counts and a sample of the likes, and are not told of each join.
        # For a small group whose members see each other, add presence to `receive`. For a map, add location to both lists.
        rooms:
          stream:
            totals: true
            presence: { grace: 15s }
            reactions: { allow: [❤️, 🔥, 🎉, 👏, 👍, 😂], per_user: 5 }
            crowd: { rate: 20 }
            pusher:
              likes: private-stream
              presence: presence-stream
              send: [like, reaction, presence]
              receive: [like, reaction]
            socketio: { namespace: /stream, send: [like, reaction, presence], receive: [like, reaction] }
            videosdk: { room: stream, send: [like, reaction, presence], receive: [like, reaction] }
            http: { send: [like, reaction, presence], receive: [like, reaction] }
          "{room}":                         # any other room
            totals: true
            presence: { grace: 15s }
            reactions: { allow: [❤️, 🔥, 🎉, 👏, 👍, 😂], per_user: 5 }
            crowd: { rate: 20 }
            pusher:
              likes: "private-likes-{room}"
              presence: "presence-room-{room}"
              send: [like, reaction, presence]
              receive: [like, reaction]
            socketio: { namespace: "/{room}", send: [like, reaction, presence], receive: [like, reaction] }
            videosdk: { room: "{room}", send: [like, reaction, presence], receive: [like, reaction] }
            http: { send: [like, reaction, presence], receive: [like, reaction] }

        """
    }
}
