import Formats
import Signals
import Text

/// What the MQTT side would make of one message, with no broker and no memory of earlier ones.
package struct Rehearsal {
    package struct Match {
        /// The topic or input that takes the message.
        package let rule: String
        package var outcomes: [Outcome] = []
    }

    package enum Outcome {
        /// With the topic under the root that an input would publish it on.
        case signal(Signal, RoomName, republishedOn: String?)
        /// No signal, but something that one door hears.
        case event(String)
        case nothing(String)
        case refused(Refusal)
    }

    private let settings: BridgeSettings
    private let topics: Topics

    package init(_ settings: BridgeSettings) { (self.settings, topics) = (settings, Topics(root: settings.root)) }

    package func matches(topic: String, payload: Bytes) -> [Match] {
        guard !topic.begins(with: settings.root + "/") else {
            return [match("a topic under \(settings.root)/") { () throws(Refusal) in [try read(own: topic, payload)] }]
        }
        return settings.inputs.enumerated().compactMap { index, rule in
            if rule.parent?.isExactly(topic) == true {
                return match("the parent of input \(index + 1)") { () throws(Refusal) in
                    [try read(payload, fromParentOf: rule)]
                }
            }
            return rule.pattern(matching: topic).map {
                match("input \(index + 1), \($0)") { () throws(Refusal) in try read(topic, payload, by: rule) }
            }
        }
    }

    private func match(_ rule: String, _ read: () throws(Refusal) -> [Outcome]) -> Match {
        do { return Match(rule: rule, outcomes: try read()) } catch {
            return Match(rule: rule, outcomes: [.refused(error)])
        }
    }

    private func read(_ payload: Bytes, fromParentOf rule: InputRule) throws(Refusal) -> Outcome {
        let isUp = try rule.parentIsUp(payload, limits: settings.appLimits)
        return .nothing(isUp ? "its devices that are online return" : "its devices go offline")
    }

    private func read(own topic: String, _ payload: Bytes) throws(Refusal) -> Outcome {
        func signal(_ kind: Signal.Kind, _ room: RoomName, _ user: UserID?) throws(Refusal) -> Outcome {
            .signal(
                try SignalPayload.read(payload, as: kind, user: user, limits: settings.appLimits), room,
                republishedOn: nil)
        }
        switch try topics.meaning(of: topic) {
        case .signal(let kind, let room, let user): return try signal(kind, room, user)
        case .claim(.room(let room), let user, _): return try signal(.presence, room, user)
        case .doorEvent(let address, let name):
            return .event("only the \(address.door) door hears it, as '\(name)' on \(address.name)")
        case .claim, .tally, .record, .heartbeat, .fence, .status, .report:
            return .nothing("the gateways use this topic among themselves")
        }
    }

    private func read(_ topic: String, _ payload: Bytes, by rule: InputRule) throws(Refusal) -> [Outcome] {
        guard let report = try rule.read(payload, on: topic, settings: settings) else { return [] }
        return report.readings.map { reading in
            switch reading {
            case .signal(let signal): republish(signal, in: report.room, by: rule)
            case .signOfLife(let user):
                republish(Signal(.presence(online: true), user: user), in: report.room, by: rule)
            case .name(let user, let name): .nothing("\(user) is called '\(name)' from now on")
            case .skipped(let reason): .nothing("skipped, as \(reason)")
            }
        }
    }

    private func republish(_ signal: Signal, in room: RoomName, by rule: InputRule) -> Outcome {
        let (kind, user) = (signal.kind, signal.user)
        let topic = kind == .presence ? topics.claim(by: rule, room, user) : topics.signal(kind, room, user)
        var marked = signal
        marked.via = rule.via
        return .signal(marked, room, republishedOn: topic)
    }
}
