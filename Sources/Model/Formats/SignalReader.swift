import JSON
import Signals
import Text

/// Reads a signal whose kind is known from where it arrived.
struct SignalReader {
    enum Source {
        case topic
        /// The data of an app's event. Its `time`, `via` and the like are its own, and travel among its other fields.
        /// A position's `time` also dates it.
        case app
    }

    static let emojiLimit = 64

    let kind: Signal.Kind
    /// Who is known to be speaking, whatever the payload says.
    let user: UserID?
    let source: Source

    func read(_ value: JSONValue) throws(Refusal) -> Signal {
        let signal = try readAnyForm(value)
        guard signal.position?.isNullIsland != true else { throw .noFix }
        return signal
    }

    private func readAnyForm(_ value: JSONValue) throws(Refusal) -> Signal {
        if let object = value.object { return try read(object) }
        switch kind {
        case .like: return Signal(.like(), user: try speaker())
        case .reaction: return Signal(.reaction(emoji: try Self.emoji(value)), user: try speaker())
        case .presence: return Signal(.presence(online: try Self.isOnline(value)), user: try speaker())
        case .location:
            let (id, position) = try Self.position(value)
            // Only on a topic does an empty payload remove a position.
            guard position != nil || source == .topic else { throw Refusal("no coordinates") }
            return Signal(.location(position), user: try speaker(claimed: id))
        }
    }

    private func read(_ object: JSONObject) throws(Refusal) -> Signal {
        let fields = try SignalFields(object, kind: kind, source: source)
        var signal = fields.signal
        var claimed = fields.user
        switch kind {
        case .like:
            signal.body = .like(emoji: fields.emoji?.string?.trimmed)
        case .reaction:
            if fields.emoji == nil, let message = pubSubMessage(object) { return try message.signal(kind, user: user) }
            signal.body = .reaction(emoji: try Self.emoji(fields.emoji ?? .null))
        case .presence:
            guard let online = fields.online ?? (fields.isPusherMember ? true : nil) else {
                throw Refusal("neither online nor offline; add \"online\": true or false")
            }
            signal.body = .presence(online: online)
        case .location:
            if fields.lat == nil, fields.lon == nil {
                if let signal = try readGeoJSON(object) { return signal }
                if let message = pubSubMessage(object) { return try message.signal(kind, user: user) }
            }
            signal.body = .location(try fields.position())
            if source == .app { signal.time = signal.data?.dateOfFix }
            if user == nil, claimed == nil { claimed = object.value(ignoringCase: "id")?.identifier }
        }
        signal.user = try speaker(claimed: claimed)
        return signal
    }

    private func pubSubMessage(_ object: JSONObject) -> PubSubMessage? {
        source == .topic ? PubSubMessage(object) : nil
    }

    /// A Feature's properties are read as if they stood beside its coordinates.
    private func readGeoJSON(_ object: JSONObject) throws(Refusal) -> Signal? {
        let geometry = object.value(ignoringCase: "geometry")?.object
        guard geometry != nil || object.value(ignoringCase: "coordinates") != nil else { return nil }
        var flat = JSONObject()
        flat.add(try Position(geometry: geometry ?? object))
        let structure: Set = ["type", "coordinates", "geometry", "properties"]
        flat.fields += object.fields.filter { !structure.contains($0.key.lowercased()) }
        // Coordinates that they repeat are often rounded.
        flat.fields += (object.value(ignoringCase: "properties")?.object?.fields ?? []).filter {
            ![.lat, .lon].contains(FieldRole(key: $0.key, in: .location, from: source))
        }
        return try read(flat)
    }

    func speaker(claimed: String? = nil) throws(Refusal) -> UserID {
        if let user { return user }
        if let claimed, !claimed.isEmpty {
            guard let user = UserID(claimed) else { throw Refusal(UserID.rule) }
            return user
        }
        guard kind == .like || kind == .reaction else { throw Refusal("a \(kind) needs a user, and none is named") }
        return .anonymous
    }

    static func emoji(_ value: JSONValue) throws(Refusal) -> String {
        guard let emoji = value == .null ? "" : value.string?.trimmed else { throw Refusal("the emoji is not text") }
        guard !emoji.isEmpty else { throw Refusal("no emoji") }
        guard emoji.utf8.count <= emojiLimit else { throw Refusal("the emoji is longer than \(emojiLimit) bytes") }
        guard !emoji.unicodeScalars.contains("\u{FFFD}") else {
            throw Refusal("the emoji is cut in half, as by taking one UTF-16 unit of a string")
        }
        return emoji
    }

    static func isOnline(_ value: JSONValue) throws(Refusal) -> Bool {
        if let online = value.bool { return online }
        switch value.identifier?.trimmed.lowercased() {
        case "online", "true", "1", "+1", "on": return true
        case "offline", "false", "0", "+0", "off", "": return false
        default: throw Refusal("\(value.text.excerpt) is neither online nor offline")
        }
    }

    private static func position(_ value: JSONValue) throws(Refusal) -> (id: String?, Position?) {
        if let pair = value.array {
            guard pair.count == 2 else { throw Refusal("an array of \(pair.count) is not [latitude, longitude]") }
            return (nil, try Position(checkingLat: pair[0], lon: pair[1]))
        }
        guard let text = value.string?.trimmed else { throw Refusal("no coordinates") }
        guard !text.isEmpty else { return (nil, nil) }
        var parts = text.fields(separatedBy: ":")
        let position = try Position(text: parts.removeLast())
        return (parts.joined(separator: ":").trimmed, position)
    }
}
