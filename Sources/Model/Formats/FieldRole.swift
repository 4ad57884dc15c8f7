import Signals

/// What a key in a payload means.
enum FieldRole {
    case user, uuid, memberID
    case emoji, online, lat, lon, accuracy, altitude, speed, heading
    case signal, room, name, info, memberInfo, eventID, time, via, ttl, data, guest

    private static let byKey: [String: FieldRole] = [
        "user": .user, "uuid": .uuid, "user_id": .memberID,
        "emoji": .emoji, "online": .online, "state": .online,
        "lat": .lat, "latitude": .lat, "lon": .lon, "lng": .lon, "long": .lon, "longitude": .lon,
        "accuracy": .accuracy, "altitude": .altitude, "speed": .speed, "heading": .heading,
        "signal": .signal, "room": .room, "name": .name, "info": .info, "user_info": .memberInfo,
        "event_id": .eventID, "time": .time, "via": .via, "ttl": .ttl, "data": .data, "guest": .guest,
    ]

    /// Nil for a key that is the sender's own business.
    init?(key: String, in kind: Signal.Kind, from source: SignalReader.Source) {
        let hasCapital = key.utf8.contains { $0 &- 0x41 < 26 }
        guard let role = Self.byKey[hasCapital ? key.lowercased() : key], role.applies(to: kind, from: source)
        else { return nil }
        self = role
    }

    private func applies(to kind: Signal.Kind, from source: SignalReader.Source) -> Bool {
        switch self {
        case .user: true
        case .uuid: kind == .like
        case .memberID, .memberInfo, .online: kind == .presence
        case .emoji: kind == .like || kind == .reaction
        case .lat, .lon, .accuracy, .altitude, .speed, .heading: kind == .location
        case .guest: source == .topic && kind == .presence
        case .ttl: source == .topic && (kind == .presence || kind == .location)
        case .signal, .room, .name, .info, .eventID, .time, .via, .data: source == .topic
        }
    }
}
