import JSON
import Signals
import Text

/// Signals as Socket.IO apps know them. An event is a JSON array: its name, then its arguments.
package enum SocketIOFormat {
    package static let stats = "stats"
    package static let zone = "zone"

    /// What listeners are sent.
    package static func event(for signal: Signal, names: EventNames) -> [JSONValue] {
        let user = name(of: signal.user)
        switch signal.body {
        case .like:
            let like: JSONObject = ["uuid": user]
            return [.string(names["like"]), like.followed(by: signal.data).json]
        case .reaction(let emoji):
            let reaction: JSONObject = ["user": user, "emoji": emoji]
            return [.string(names["reaction"]), reaction.followed(by: signal.data).json]
        case .location(let position?): return [.string(update(under: names)), .string(user + ":" + position.text)]
        case .presence(online: true): return [.string(names["join"]), .string(user)]
        case .presence(online: false), .location(nil): return [.string(names["disappear"]), .string(user)]
        }
    }

    /// The signal that a client's event of this name is.
    package static func kind(ofEvent name: String, names: EventNames) -> Signal.Kind? {
        names.meaning(of: name, among: ["like", "reaction", "location"]).flatMap(Signal.Kind.init)
    }

    /// Apps that have a name of their own for a position have it both ways, unless they say otherwise.
    private static func update(under names: EventNames) -> String {
        names[names.renames("location") && !names.renames("update") ? "location" : "update"]
    }

    /// Reads the first argument of a client's event.
    package static func signal(_ kind: Signal.Kind, argument: JSONValue?, user: UserID?) throws(Refusal) -> Signal {
        var signal = try SignalReader(kind: kind, user: user, source: .app).read(argument ?? .null)
        signal.enter(by: .socketio)
        return signal
    }

    /// A user id as apps see it. They split `user:lat,long` at the colon, so one in the id is escaped; so is a `%`
    /// that would look like such an escape, or two users could share a name.
    package static func name(of user: UserID) -> String {
        guard user.text.utf8.contains(where: { $0 == ":" || $0 == "%" }) else { return user.text }
        return user.text.replacingBytes(of: "%25", with: "%2525").replacingBytes(of: "%3A", with: "%253A")
            .replacingBytes(of: ":", with: "%3A")
    }

    private static func unescaped(_ name: String) -> String {
        name.replacingBytes(of: "%3A", with: ":").replacingBytes(of: "%25", with: "%")
    }
}

extension SocketIOFormat {
    static let format = Format(
        "socketio", read: read, write: { event(for: $0, names: $1.socketIONames).json.encoded() }, isForApps: true)

    /// Reads an event in either direction, with or without the `42/namespace,` that precedes it on the wire.
    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        let context = payload.context
        var value = payload.value
        if let packet = value.string, packet.begins(with: "42"), let array = packet.cut(at: "[")?.after {
            value = try JSONValue(payload: Bytes("[" + array), limits: context.limits)
        }
        guard let event = value.array, let name = event.first?.string else {
            throw Refusal(#"not a Socket.IO event such as ["update","ana:52.3731,4.8922"]"#)
        }
        let argument = event.dropFirst().first
        let names = context.socketIONames
        let isPresence = name == names["join"] || name == names["disappear"]
        let sent = name == update(under: names) ? .location : kind(ofEvent: name, names: names)
        guard let kind = isPresence ? .presence : sent else {
            return [.skipped("the event '\(name.excerpt)' is not like, reaction, location, update, join or disappear")]
        }
        let claimed =
            switch kind {
            case .presence: argument?.identifier
            case .location: argument?.string?.cut(at: ":")?.before ?? argument?["user"]?.identifier
            case .like, .reaction: (argument?["user"] ?? argument?["uuid"])?.identifier
            }
        let user = try SignalReader(kind: kind, user: context.user, source: .app).speaker(
            claimed: claimed.map(unescaped))
        return [.signal(try signal(kind, argument: isPresence ? .bool(name == names["join"]) : argument, user: user))]
    }
}
