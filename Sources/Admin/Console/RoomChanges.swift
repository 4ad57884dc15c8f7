import Containers
import Formats
import JSON
import Rooms
import Signals

/// What has happened in a room since its consoles were last told. Members and positions are exact, with only each
/// user's newest kept; of the rest a storm leaves a sample, so a browser's work does not grow with the rate.
struct RoomChanges {
    private static let feedSample = 16
    private static let skySample = 5

    private var members: [UserID: Signal] = [:]
    private var positions: [UserID: Signal] = [:]
    private var feed = Reservoir<Signal>(size: feedSample)
    private var sky = Reservoir<String>(size: skySample)

    var isEmpty: Bool { feed.seen == 0 }

    mutating func add(_ event: RoomEvent) {
        if case .positionEnded(let user, _) = event { positions[user] = Signal(.location(nil), user: user) }
        guard let signal = event.signal else { return }
        feed.add(signal)
        switch signal.body {
        case .like: sky.add("❤️")
        case .reaction(let emoji): sky.add(emoji)
        case .location: positions[signal.user] = signal
        case .presence: members[signal.user] = signal
        }
    }

    func message(forms: (Signal) -> JSONObject) -> JSONObject {
        let signals = feed.items.map { signal in
            var entry = signal.summary
            (entry["signal"], entry["forms"]) = (signal.kind.rawValue.json, forms(signal).json)
            return entry
        }
        return [
            "type": "changes", "members": members.values.map(\.summary), "positions": positions.values.map(\.summary),
            "emoji": sky.items, "signals": signals, "total": feed.seen,
        ]
    }
}

extension Signal {
    /// What the console draws.
    var summary: JSONObject {
        var summary: JSONObject = ["user": user, "name": name, "via": via, "lat": position?.lat, "lon": position?.lon]
        if case .presence(let isOnline) = body { summary["online"] = isOnline.json }
        if case .reaction(let emoji) = body { summary["emoji"] = emoji.json }
        return summary
    }
}
