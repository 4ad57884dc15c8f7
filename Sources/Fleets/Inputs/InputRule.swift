import Formats
import JSON
import Presence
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

    /// What a message on one of its topics says.
    package enum Message: Equatable {
        case parent(isUp: Bool)
        case device(Report)
    }

    /// Never a door's name: a gateway of release 0.1.0 would take the signal for an app's.
    private var via: String { format.flatMap { $0.isForApps ? nil : $0.rawValue } ?? name }

    /// The parent first, so that a hub is known to be down before its devices are replayed.
    var filters: [String] {
        ([parent].compactMap { $0 } + topics.map(\.filter)).reduce(into: []) { if !$0.contains($1) { $0.append($1) } }
    }

    /// The one of its filters by which it takes a topic, where several would bring a copy each.
    package func filter(taking topic: String) -> String? {
        parent?.isExactly(topic) == true ? parent : pattern(matching: topic)?.filter
    }

    /// Nil if the topic is not this rule's.
    package func read(_ payload: Bytes, on topic: String, settings: FleetSettings) throws(Refusal) -> Message? {
        guard parent?.isExactly(topic) != true else {
            let state = try SignalPayload.read(payload, as: .presence, user: .anonymous, limits: settings.appLimits)
            return .parent(isUp: state.body == .presence(online: true))
        }
        return try readDevice(payload, on: topic, settings: settings).map(Message.device)
    }

    /// The signal that a reading gives, as it is published.
    package func signal(in reading: Reading) -> Signal? {
        var signal: Signal
        switch reading {
        case .signal(let read): signal = read
        case .signOfLife(let user): signal = Signal(.presence(online: true), user: user)
        case .name, .skipped: return nil
        }
        (signal.via, signal.door) = (via, nil)
        return signal
    }

    package func topic(of signal: Signal, in room: RoomName, under topics: Topics) -> String {
        guard signal.kind == .presence else { return topics.signal(signal.kind, room, signal.user) }
        return topics.claim(ofInput: name, for: RoomUser(signal.user, in: room))
    }

    /// With a timeout, whoever speaks is alive, even if they say nothing of use.
    private func report(_ readings: [Reading], in room: RoomName, speaker: UserID?) -> Report {
        guard timeout != nil, let speaker, !readings.contains(where: { $0.kind == .presence }) else {
            return Report(room: room, readings: readings)
        }
        return Report(room: room, readings: [.signOfLife(speaker)] + readings)
    }

    package func pattern(matching topic: String) -> TopicPattern? { topics.first { $0.match(topic) != nil } }

    private func readDevice(_ payload: Bytes, on topic: String, settings: FleetSettings) throws(Refusal) -> Report? {
        guard let captures = pattern(matching: topic)?.match(topic) else { return nil }
        let limits = settings.appLimits
        let needsDocument = format == nil || !mapping.conditions.isEmpty || !mapping.fields.isEmpty
        let document = needsDocument ? try JSONValue(payload: payload, limits: limits) : .null
        if let reason = mapping.unmetCondition(in: document) { return try skipping(reason, captures) }

        let roomField = try mapping.text(of: .room, in: document)
        let userField = try mapping.text(of: .user, in: document)
        let room = try self.room(named: captures[.room] ?? roomField)
        var context = settings.formatContext(for: room)
        context.topic = topic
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
