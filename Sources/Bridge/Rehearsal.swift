import Formats
import Mosquitto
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
            return [
                Match(
                    rule: "a topic under \(settings.root)/",
                    outcomes: outcomes { () throws(Refusal) in [try read(own: topic, payload)] })
            ]
        }
        return settings.inputs.enumerated().compactMap { index, rule in
            if rule.parent?.isExactly(topic) == true {
                return Match(
                    rule: "the parent of input \(index + 1)",
                    outcomes: outcomes { () throws(Refusal) in
                        [
                            .nothing(
                                try rule.parentIsUp(payload, limits: settings.appLimits)
                                    ? "its devices that are online return" : "its devices go offline")
                        ]
                    })
            }
            return rule.pattern(matching: topic).map {
                Match(
                    rule: "input \(index + 1), \($0)",
                    outcomes: outcomes { () throws(Refusal) in try read(topic, payload, by: rule) })
            }
        }
    }

    private func outcomes(_ read: () throws(Refusal) -> [Outcome]) -> [Outcome] {
        do { return try read() } catch { return [.refused(error)] }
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
        func outcome(_ signal: Signal) -> Outcome {
            var signal = signal
            signal.via = rule.via
            let topic =
                signal.kind == .presence
                ? topics.claim(by: rule, report.room, signal.user)
                : topics.signal(signal.kind, report.room, signal.user)
            return .signal(signal, report.room, republishedOn: topic)
        }
        return report.readings.map { reading in
            switch reading {
            case .signal(let signal): outcome(signal)
            case .signOfLife(let user): outcome(Signal(.presence(online: true), user: user))
            case .name(let user, let name): .nothing("\(user) is called '\(name)' from now on")
            case .skipped(let reason): .nothing("skipped, as \(reason)")
            }
        }
    }
}
