import JSON
import Signals
import Text
import Time

/// The fields of a JSON payload, sorted by what they mean in one pass.
///
/// An optional field whose value does not fit its key, such as a `time` with no zone or a `signal` strength, is kept
/// among the sender's other fields.
struct SignalFields {
    /// Everything but the body and the user.
    private(set) var signal = Signal(.like(), user: .anonymous)
    private(set) var user: String?
    private(set) var isPusherMember = false
    private(set) var emoji: JSONValue?
    private(set) var online: Bool?
    private(set) var lat: JSONValue?
    private(set) var lon: JSONValue?
    private(set) var accuracy: JSONNumber?
    private(set) var altitude: JSONNumber?
    private(set) var speed: JSONNumber?
    private(set) var heading: JSONNumber?

    init(_ object: JSONObject, kind: Signal.Kind, source: SignalReader.Source) throws(Refusal) {
        var others = JSONObject()
        for field in object.fields {
            if let role = FieldRole(key: field.key, in: kind, from: source),
                !Self.isNamesake(field, as: role, in: object)
            {
                if case .null = field.value { continue }
                if try take(field.value, as: role, in: kind) { continue }
            }
            others.fields.append(field)
        }
        if !others.isEmpty { signal.data = JSONObject(fields: (signal.data?.fields ?? []) + others.fields) }
        if kind == .presence, signal.name == nil {
            signal.name = signal.info?.object?.value(ignoringCase: "name")?.identifier
        }
    }

    func position() throws(Refusal) -> Position {
        var position = try Position(checkingLat: lat, lon: lon)
        position.accuracy = accuracy
        position.altitude = altitude
        position.speed = speed
        position.heading = heading
        return position
    }

    private mutating func take(_ value: JSONValue, as role: FieldRole, in kind: Signal.Kind) throws(Refusal) -> Bool {
        switch role {
        case .user: return Self.store(value.identifier, in: &user)
        case .uuid, .memberID:
            isPusherMember = role == .memberID
            return user == nil && Self.store(value.identifier, in: &user)
        case .emoji:
            if kind == .like, (try? SignalReader.emoji(value)) == nil { return false }
            try Self.agree(value, with: &emoji, on: "emoji")
        case .online: try Self.agree(SignalReader.isOnline(value), with: &online, on: "state")
        case .lat: try Self.agree(value, with: &lat, on: "latitude")
        case .lon: try Self.agree(value, with: &lon, on: "longitude")
        case .accuracy: return Self.store(value.measure(), in: &accuracy)
        case .altitude: return Self.store(value.measure(), in: &altitude)
        case .speed: return Self.store(value.measure(), in: &speed)
        case .heading: return Self.store(value.measure(), in: &heading)
        case .signal:
            guard let named = value.string.flatMap({ Signal.Kind(rawValue: $0.lowercased()) }) else { return false }
            guard named == kind else { throw Refusal("the payload says it is a \(named), where a \(kind) belongs") }
        case .room: return value.string != nil
        case .name: return Self.store(value.identifier, in: &signal.name)
        case .info, .memberInfo:
            isPusherMember = isPusherMember || role == .memberInfo
            signal.info = value
        case .eventID: return Self.store(value.eventID, in: &signal.eventID)
        case .time: return Self.store(Timestamp(value), in: &signal.time)
        case .via: return Self.store(value.string, in: &signal.via)
        case .ttl:
            guard let ttl = value.measure(), ttl.value > 0 else {
                // A member who was meant to expire would stay for ever.
                guard kind == .presence else { return false }
                throw Refusal("ttl is not a positive number of seconds: \(value.text.excerpt)")
            }
            signal.ttl = ttl
        case .guest:
            signal.isGuest = value == .bool(true)
            return signal.isGuest
        case .data: return signal.data == nil && Self.store(value.object, in: &signal.data)
        }
        return true
    }

    /// A key that only looks like a coordinate's, such as the switch `"LON":"ON"` beside a `longitude`.
    private static func isNamesake(_ field: JSONObject.Field, as role: FieldRole, in object: JSONObject) -> Bool {
        guard role == .lat || role == .lon, field.value != .null, field.value.degrees == nil else { return false }
        return object.fields.contains {
            FieldRole(key: $0.key, in: .location, from: .app) == role && $0.value.degrees != nil
        }
    }

    private static func store<Value>(_ value: Value?, in slot: inout Value?) -> Bool {
        if value != nil { slot = value }
        return value != nil
    }

    private static func agree<Value: Equatable>(
        _ value: Value, with slot: inout Value?, on subject: String
    ) throws(Refusal) {
        if let earlier = slot, earlier != value { throw Refusal("the \(subject) is given twice, and the two differ") }
        slot = value
    }
}

extension Timestamp {
    /// RFC 3339, or a count since 1970 in any unit down to nanoseconds. One from before 2001 is a device's uptime.
    package init?(_ value: JSONValue) {
        if let time = value.string.flatMap({ Timestamp(iso8601: $0.trimmed) }) {
            self = time
            return
        }
        guard let count = value.lenientNumber?.value, count >= 1e9 else { return nil }
        self.init(seconds: count / (count >= 1e18 ? 1e9 : count >= 1e15 ? 1e6 : count >= 1e12 ? 1e3 : 1))
    }
}

extension JSONObject {
    /// Of the other fields that an app sends with a position.
    var dateOfFix: Timestamp? { value(ignoringCase: "time").flatMap { Timestamp($0) } }
}
