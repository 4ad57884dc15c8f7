import Containers
import JSON
import Signals
import Text

/// A room's signals since its consoles were last told. A storm leaves a sample, so that a browser's work does not grow
/// with the rate.
struct SignalSample {
    private var feed = Reservoir<Signal>(size: 16)
    private var sky = Reservoir<String>(size: 5)

    var isEmpty: Bool { feed.seen == 0 }

    mutating func add(_ signal: Signal) {
        feed.add(signal)
        switch signal.body {
        case .like: sky.add("❤️")
        case .reaction(let emoji): sky.add(emoji)
        case .location, .presence: break
        }
    }

    func message(forms: (Signal) -> JSONObject) -> JSONObject {
        let signals = feed.items.map { signal in
            var entry: JSONObject = [
                "signal": signal.kind.rawValue, "user": signal.user, "name": signal.name?.excerpt,
                "via": signal.via?.excerpt, "lat": signal.position?.lat, "lon": signal.position?.lon,
                "forms": forms(signal),
            ]
            if case .presence(let isOnline) = signal.body { entry["online"] = isOnline.json }
            if case .reaction(let emoji) = signal.body { entry["emoji"] = emoji.json }
            return entry
        }
        return ["type": "signals", "emoji": sky.items, "signals": signals, "total": feed.seen]
    }
}
