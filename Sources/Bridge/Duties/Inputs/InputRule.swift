import Formats
import JSON
import Signals
import Text
import Time

/// A foreign topic, read into a room.
package struct InputRule: Equatable, Sendable {
    /// The last level of its claims, after `~`. It must be the same on every gateway.
    package var name: String
    package var topics: [TopicPattern] = []
    package var room: RoomName?
    package var user: UserID?
    package var format: Format?
    /// What the payloads are; with a format, the only signal to take from it.
    package var signal: Signal.Kind?
    package var mapping = Mapping()
    /// A device is present until it has been silent for this long.
    package var timeout: Seconds?
    /// The topic of a hub, whose devices are offline while it is.
    package var parent: String?
    /// For this long after the parent's return, presses are taken for its cached state.
    package var quiet: Seconds = 0

    package init(name: String) { self.name = name }

    /// What one message says, and about which room.
    package struct Report: Equatable {
        package let room: RoomName
        package let readings: [Reading]
    }

    /// The last level of its claims' topics.
    var holder: String { "~" + name }

    /// Never a door's name, which would pass the signal off as an app's.
    var via: String { format.flatMap { $0.isForApps ? nil : $0.rawValue } ?? name }

    func parentIsUp(_ payload: Bytes, limits: AppLimits) throws(Refusal) -> Bool {
        try SignalPayload.read(payload, as: .presence, user: .anonymous, limits: limits).body == .presence(online: true)
    }

    /// With a timeout, whoever speaks is alive, even if they say nothing of use.
    private func report(_ readings: [Reading], in room: RoomName, speaker: UserID?) -> Report {
        guard timeout != nil, let speaker, !readings.contains(where: { $0.kind == .presence }) else {
            return Report(room: room, readings: readings)
        }
        return Report(room: room, readings: [.signOfLife(speaker)] + readings)
    }

    package func pattern(matching topic: String) -> TopicPattern? { topics.first { $0.match(topic) != nil } }

    package func read(_ payload: Bytes, on topic: String, settings: BridgeSettings) throws(Refusal) -> Report? {
        guard let captures = pattern(matching: topic)?.match(topic) else { return nil }
        let limits = settings.appLimits
        let needsDocument = format == nil || !mapping.conditions.isEmpty || !mapping.fields.isEmpty
        let document = needsDocument ? try JSONValue(payload: payload, limits: limits) : .null
        if let reason = mapping.unmetCondition(in: document) { return try skipping(reason, captures) }

        let (roomField, userField) = (
            try mapping.text(of: .room, in: document), try mapping.text(of: .user, in: document)
        )
        let room = try self.room(named: captures[.room] ?? roomField)
        var context = settings.formatContext(for: room)
        (context.topic, context.limits) = (topic, limits)
        context.user = try self.user(named: captures[.user] ?? userField)
        context.signal = captures[.signal].flatMap(Signal.Kind.init) ?? signal
        if captures[.signal] != nil && context.signal?.rawValue != captures[.signal] {
            return try skipping("the topic is another signal's", captures)
        }
        let readings = try read(payload, document, context: context)
        let speaker =
            readings.lazy.compactMap(\.user).first ?? (format?.habits.sharesTopics == true ? nil : context.user)
        return report(readings, in: room, speaker: speaker)
    }

    private func read(_ payload: Bytes, _ document: JSONValue, context: FormatContext) throws(Refusal) -> [Reading] {
        if format == nil, let kind = context.signal {
            return [try mapping.read(document, as: kind, user: context.user)]
        }
        let format = format ?? .gangway
        return try format.read(payload, context: context).map { reading in
            var reading = mapping.translate(reading)
            if format.habits.hasButtons, mapping.values.isEmpty, var press = reading.signal,
                press.body == .reaction(emoji: "single")
            {
                press.body = .like()
                reading = .signal(press)
            }
            guard let wanted = context.signal, let kind = reading.kind, kind != wanted else { return reading }
            return .skipped("it is a \(kind), and this input takes only \(wanted)")
        }
    }

    private func skipping(_ reason: String, _ captures: [TopicPattern.Placeholder: String]) throws(Refusal) -> Report {
        guard let room = captures[.room].flatMap(RoomName.init) ?? room else {
            return Report(room: .lobby, readings: [.skipped(reason)])
        }
        return report([.skipped(reason)], in: room, speaker: try user(named: captures[.user]))
    }

    private func user(named text: String?) throws(Refusal) -> UserID? {
        guard let text, user == nil else { return user }
        guard let user = UserID(text) else { throw Refusal(UserID.rule) }
        return user
    }

    private func room(named text: String?) throws(Refusal) -> RoomName {
        guard let room = room ?? text.flatMap(RoomName.init) else {
            throw Refusal("'\(text?.excerpt ?? "")': " + RoomName.rule)
        }
        return room
    }
}

extension Reading {
    fileprivate var user: UserID? { if case .signOfLife(let user) = self { user } else { signal?.user } }

    fileprivate var kind: Signal.Kind? { if case .signOfLife = self { .presence } else { signal?.kind } }
}
