import Crypto
import Text

struct PusherDoor: Peer {
    static let path = "/app/demo-key?protocol=7"

    var isSecure = false
    var brokerSettings = ""
    /// How many rooms bridge.yml names before the lobby.
    var otherRooms = 0
    let isRival = false

    var name: String { isSecure ? "pusher-tls" : "pusher" }
    var handshake: Handshake { handshake(channel: "likes") }

    func handshake(inRoom number: Int) -> Handshake { handshake(channel: "likes-r\(number)") }

    var settings: String {
        let others = (0..<otherRooms).map { "  other\($0): { pusher: { likes: hearts\($0) } }\n" }.joined()
        return """
            pusher: { app_id: "1", key: demo-key, secret: bench-secret }
            rooms:
            \(others)
              lobby:
                pusher: { likes: likes, presence: presence-chat }
              "{room}":
                pusher: { likes: "likes-{room}" }
            """
    }

    func start(on stage: Stage) throws -> Ports {
        try stage.startGateway(settings, isSecure: isSecure, brokerSettings: brokerSettings)
    }

    /// A signed subscription to a presence channel. `hello` is the message that holds the socket's id.
    static func joinFrame(to channel: String, as user: String, after hello: String) -> String {
        let id =
            hello.cut(at: ".").map {
                String($0.before.reversed().prefix(while: \.isNumber).reversed()) + "."
                    + $0.after.prefix(while: \.isNumber)
            } ?? ""
        let auth = Secret("bench-secret").sign(Bytes(#"\#(id):\#(channel):{"user_id":"\#(user)"}"#)).hex
        let fields = #""channel":"\#(channel)","auth":"demo-key:\#(auth)","channel_data":"{\"user_id\":\"\#(user)\"}""#
        return #"{"event":"pusher:subscribe","data":{\#(fields)}}"#
    }

    private func handshake(channel: String) -> Handshake {
        Handshake(
            path: Self.path, isSecure: isSecure,
            steps: [
                .expect("pusher:connection_established"),
                .send(#"{"event":"pusher:subscribe","data":{"channel":"\#(channel)"}}"#),
                .expect("pusher_internal:subscription_succeeded"),
            ])
    }
}
