import JSON
import Signals
import Text
import Time

/// A payload with its circumstances, as a format's reader is given it, and what those readers have in common.
struct ForeignPayload {
    static let knot = 1852.0 / 3600
    static let kilometrePerHour = 1 / 3.6

    let value: JSONValue
    let format: Format
    var context: FormatContext
    var mapping = Mapping()
    var memory: (any DeviceMemory)?

    subscript(key: String) -> JSONValue? { value[key].flatMap { $0 == .null ? nil : $0 } }

    /// The payload in lower case, if it is one bare value.
    var word: String? { (value.identifier ?? value.bool?.description)?.trimmed.lowercased() }

    func topicEnds(with suffix: String) -> Bool { context.topic?.ends(with: suffix) ?? false }

    func requireObject() throws(Refusal) {
        guard value.object != nil else {
            throw Refusal("\(value.text.excerpt) is not the JSON object that \(format) sends")
        }
    }

    /// The topic's user, or else the one that the payload names.
    func user(or claimed: JSONValue? = nil) throws(Refusal) -> UserID {
        if let user = context.user { return user }
        guard let claimed = claimed?.identifier else {
            throw Refusal("nothing names the user: put {user} in the topic")
        }
        guard let user = UserID(claimed) else { throw Refusal(UserID.rule) }
        return user
    }

    func signal(_ body: Signal.Body, by user: UserID, name: String? = nil, time: Timestamp? = nil, id: JSONValue? = nil)
        -> Reading
    {
        var signal = Signal(body, user: user, name: name, via: format.rawValue)
        signal.time = time
        signal.eventID = id?.eventID
        return .signal(signal)
    }

    /// For a topic that holds one of two words. An empty payload is a retained message being cleared.
    func availability(online: [String], offline: [String]) throws(Refusal) -> Reading {
        let word = word ?? self["state"]?.string?.lowercased()
        if let isOnline = word.flatMap({ mapping.availability[$0] }) {
            return signal(.presence(online: isOnline), by: try user())
        }
        guard let word, (online + offline + [""]).contains(word) else {
            throw Refusal("\(value.text.excerpt) is neither \(online[0]) nor \(offline[0])")
        }
        return signal(.presence(online: online.contains(word)), by: try user())
    }

    /// A button's action, as a reaction whose text an input's `values` may turn into something else. `button` says which
    /// of a device's buttons it was.
    func press(_ action: String, by user: UserID, id: JSONValue? = nil, button: Int? = nil) throws(Refusal) -> Reading {
        signal(.reaction(emoji: try SignalReader.emoji(.string(action))), by: user, id: id).with(data: [
            "button": button
        ])
    }
}

extension Reading {
    package static let noFix = skipped("the device has no fix")

    func with(data: JSONObject) -> Reading { data.isEmpty ? self : changingSignal { $0.data = data } }
}

extension Refusal {
    /// Inputs and trackers pass over it, since their devices cannot be taught better.
    package static let noFix = Refusal("0,0 is not taken; it is what a receiver with no fix sends")
}

extension Position {
    /// Where receivers say that they are before their first fix.
    var isNullIsland: Bool { lat.value == 0 && lon.value == 0 }

    /// What a decoder makes of a frame of zeros: a point within a rounding step of 0,0, or the corner of its range.
    var isBlankFrame: Bool {
        let step = 1e-4
        return abs(lat.value) < step && abs(lon.value) < step || lat.value < step - 90 && lon.value < step - 180
    }
}
