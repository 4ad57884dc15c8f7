import Formats
import Signals
import Text

/// A room's `socketio` entry in the configuration.
package struct SocketIORoom: Equatable, Sendable {
    private static let signalNames: Set = ["like", "reaction", "location", "update", "join", "disappear", "members"]
    /// Socket.IO 1 and 2 raise these too, and an app could not tell ours from its library's.
    private static let oldReservedNames: Set = [
        "connecting", "connect_timeout", "error", "ping", "pong", "reconnect", "reconnecting", "reconnect_attempt",
        "reconnect_error", "reconnect_failed",
    ]

    /// Begins with `/`, and holds neither `,` nor `?`, which end a namespace on the wire.
    package var namespace: NameTemplate
    /// Whether anyone may join, with no token.
    package var open: Bool
    /// Whether a token that names no room is good for it.
    package var admitsSignedIn = false
    /// The names of the events, other than signals, that pass between its apps and MQTT.
    package var events: [String]
    package var names = EventNames()

    package init(namespace: NameTemplate, open: Bool = false, events: [String] = []) {
        self.namespace = namespace
        self.open = open
        self.events = events
    }

    /// Why no room may list this name, in words that follow it.
    package static func objection(toEvent name: String) -> String? {
        if signalNames.contains(name) { return "is one of the gateway's own events" }
        return isReserved(name) ? "is reserved by Socket.IO" : nil
    }

    static func isReserved(_ name: String) -> Bool {
        SocketEvent.reservedNames.contains(name) || oldReservedNames.contains(name)
    }

    /// Whether its apps know the name already, from the gateway, from their library or from each other.
    func hasMeaning(for name: String) -> Bool {
        let own = Self.signalNames.union([SocketIOFormat.stats, SocketIOFormat.zone, "banned", "ended"])
        return own.contains { $0 == name || names[$0] == name } || Self.isReserved(name) || events.contains(name)
    }

    func checkPasses(_ name: String) throws(Refusal) {
        guard !events.contains(where: name.isExactly) else { return }
        let objection = Self.objection(toEvent: name) ?? "is not in the room's socketio.events"
        throw Refusal("the event '\(name.excerpt)' \(objection)")
    }
}
