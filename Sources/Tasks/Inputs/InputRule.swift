import Config
import Formats
import Signals
import Text
import Time

/// A foreign topic, read into a room.
package struct InputRule: Equatable, Sendable {
    /// A topic as a rule takes it.
    package struct Match {
        package let topic: String
        /// The one of the rule's filters by which it is taken, where several would bring a copy each.
        let filter: String
        /// Nil for the parent's.
        package let pattern: TopicPattern?
        let captures: TopicPattern.Captures
    }

    /// The last level of its claims, after `~`. It must be the same on every gateway.
    package var name: String
    /// What release 0.2.0 called an unnamed rule, if that differs. It made the name from all of the settings.
    var formerName: String?
    /// An entry of `brokers`, or nil for our own.
    package var broker: String?
    package var topics: [TopicPattern] = []
    /// These two may hold what the topic or the payload gives.
    package var room: NameTemplate?
    package var user: NameTemplate?
    package var format: Format?
    /// What the payloads are; with a format, the only signal to take from it.
    package var signal: Signal.Kind?
    /// Where a payload's records are.
    package var each: FieldPath?
    package var mapping = Mapping()
    package var names: NamesFile?
    /// A device is present until it has been silent for this long.
    package var timeout: Seconds?
    /// The topic of a hub, whose devices are offline while it is.
    package var parent: String?
    /// For this long after the parent's return, presses are taken for its cached state.
    package var quiet: Seconds = 0
    package var asksForBirths = false

    package init(name: String) { self.name = name }

    /// Never a door's name, since a reader would take the signal for an app's.
    var via: String { format.flatMap { $0.isForApps ? nil : $0.rawValue } ?? name }

    /// The parent first, so that a hub is known to be down before its devices are replayed.
    var filters: [String] {
        ([parent].compactMap { $0 } + topics.map(\.filter)).reduce(into: []) { if !$0.contains($1) { $0.append($1) } }
    }

    /// With only the settings that say who its devices are. A reload that changes no other leaves them as they are.
    var identity: InputRule {
        var rule = InputRule(name: name)
        rule.broker = broker
        rule.topics = topics
        rule.room = room
        rule.user = user
        rule.format = format
        rule.signal = signal
        rule.each = each
        rule.mapping.fields = mapping.fields.filter { [.user, .room, .device].contains($0.key) }
        return rule
    }

    /// Nil if the topic is not this rule's.
    package func match(_ topic: String) -> Match? {
        if let parent, parent.isExactly(topic) {
            return Match(topic: topic, filter: parent, pattern: nil, captures: [:])
        }
        for pattern in topics {
            if let captures = pattern.match(topic) {
                return Match(topic: topic, filter: pattern.filter, pattern: pattern, captures: captures)
            }
        }
        return nil
    }

    /// Nil unless its format passes over the topic, whatever the payload.
    func reasonToSkip(_ match: Match) -> String? {
        if let named = match.captures[.signal], (Signal.Kind(rawValue: named) ?? signal)?.rawValue != named {
            return "the topic is another signal's"
        }
        return format?.habits.reasonToSkip(match.topic, match.captures[.user])
    }

    /// The signal that a reading gives, as it is published.
    package func signal(in reading: Reading) -> Signal? {
        guard case .signOfLife(let user) = reading else { return reading.signal }
        return Signal(.presence(online: true), user: user, name: names?.name(of: user.text), via: via)
    }

    /// The user whom the topic or the payload calls `id`.
    func renamed(_ id: UserID, _ captures: TopicPattern.Captures) throws(Refusal) -> UserID {
        guard let user, user.mentions(.user) else { return id }
        guard let renamed = UserID(user.filled { $0 == .user ? id.text : captures[$0] }) else {
            throw Refusal(UserID.rule)
        }
        return renamed
    }
}
