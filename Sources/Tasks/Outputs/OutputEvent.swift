import Formats
import JSON
import Rooms
import Signals
import Text
import Time

/// Something in a room that an output can tell of.
package enum OutputEvent: Equatable, Sendable {
    /// The finest that `signals` can choose.
    package enum Kind: String, CaseIterable, Sendable {
        case like, reaction, online, offline, location, late, enter, leave, stats

        /// What `{signal}` stands for.
        var signal: String {
            switch self {
            case .online, .offline: "presence"
            case .enter, .leave: "zone"
            case .like, .reaction, .location, .late, .stats: rawValue
            }
        }

        var isOfZone: Bool { self == .enter || self == .leave }

        /// The placeholders that it can fill.
        var fields: [String] {
            let ofSignals = ["user", "name", "info", "via", "data"]
            let own: [String] =
                switch self {
                case .like, .reaction: ofSignals + ["emoji"]
                case .online, .offline: ofSignals + ["online"]
                case .location, .late: ofSignals + ["lat", "lon", "accuracy", "altitude", "speed", "heading"]
                case .enter, .leave:
                    ["user", "name", "zone", "inside", "lat", "lon", "reason", "entered", "seconds", "late", "data"]
                case .stats: ["members", "viewers", "likes", "reactions", "totals", "ended"]
                }
            return ["signal", "event", "room", "time", "event_id"] + own
        }
    }

    case signal(Signal)
    case late(Signal)
    case zone(ZoneCrossing)
    /// Viewers and totals are known only where the room keeps totals. The last are of a managed room that has ended.
    case stats(Score, hasTotals: Bool, isLast: Bool = false, id: String? = nil, time: Timestamp? = nil)

    package var kind: Kind {
        switch self {
        case .signal(let signal):
            switch signal.body {
            case .like: .like
            case .reaction: .reaction
            case .presence(let isOnline): isOnline ? .online : .offline
            case .location: .location
            }
        case .late: .late
        case .zone(let crossing): crossing.isInside ? .enter : .leave
        case .stats: .stats
        }
    }

    var user: UserID? {
        switch self {
        case .signal(let signal), .late(let signal): signal.user
        case .zone(let crossing): crossing.user
        case .stats: nil
        }
    }

    var zone: String? { if case .zone(let crossing) = self { crossing.zone } else { nil } }

    var endsPosition: Bool { if case .signal(let signal) = self { signal.body == .location(nil) } else { false } }

    /// It is of the past, and so changes nothing that is retained.
    var isLate: Bool { if case .zone(let crossing) = self { crossing.isLate } else { kind == .late } }

    /// Whether it takes back something that was so.
    var isEnding: Bool { kind == .offline || kind == .leave || endsPosition }

    var endsRoom: Bool { if case .stats(_, _, let isLast, _, _) = self { isLast } else { false } }

    var name: String? { if case .signal(let signal) = self { signal.name } else { nil } }

    var id: String? {
        switch self {
        case .signal(let signal), .late(let signal): signal.eventID
        case .zone(let crossing): crossing.eventID
        case .stats(_, _, _, let id, _): id
        }
    }

    /// With a new id if it has none of its own, and with the present time if it has none.
    func stamped(at now: Timestamp, newID: () -> String) -> Self {
        // An `offline` always gets a new id, because its signal still carries the id of the member's `online`.
        let id = (kind == .offline ? nil : id) ?? newID()
        switch self {
        case .signal(var signal):
            signal.eventID = id
            signal.time = signal.time ?? now
            return .signal(signal)
        case .late(var fix):
            fix.eventID = id
            return .late(fix)
        case .zone(var crossing):
            crossing.eventID = id
            crossing.time = crossing.time ?? now
            return .zone(crossing)
        case .stats(let score, let hasTotals, let isLast, _, let time):
            return .stats(score, hasTotals: hasTotals, isLast: isLast, id: id, time: time ?? now)
        }
    }

    /// What tells it from every other event. Devices choose their own ids, so the id alone would not.
    func identity(in room: RoomName) -> [String] {
        [room.text, user?.text ?? "", kind.rawValue, zone ?? "", endsPosition ? "ended" : "", id ?? ""]
    }

    /// Our own form.
    func fields(in room: RoomName) -> JSONObject {
        switch self {
        case .signal(let signal):
            let written = try? JSONValue(parsing: SignalPayload.write(signal, room: room), maxDepth: .max)
            if let fields = written?.object { return fields }
            let stamp: JSONObject = ["event_id": signal.eventID, "time": signal.time]
            return JSONObject(fields: SignalPayload.endOfPosition(of: signal.user, in: room).fields + stamp.fields)
        case .late(let fix):
            var fields = Self.signal(fix).fields(in: room)
            fields["signal"] = LatePayload.name.json
            return fields
        case .zone(let crossing): return crossing.fields(in: room)
        case .stats(let score, let hasTotals, let isLast, let id, let time):
            let head: JSONObject = ["signal": "stats", "room": room]
            let stamp: JSONObject = ["ended": isLast ? true : nil, "event_id": id, "time": time]
            return JSONObject(fields: head.fields + score.fields(withTotals: hasTotals).fields + stamp.fields)
        }
    }

    /// What a template is filled from. `name` and `now` are for an event that does not say.
    func values(in room: RoomName, name: String?, now: Timestamp) -> JSONObject {
        let fallbacks: JSONObject = ["event": kind.rawValue, "name": name, "time": now]
        return JSONObject(fields: fallbacks.fields + fields(in: room).fields)
    }
}
