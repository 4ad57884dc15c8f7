import Bridge
import Config
import Formats
import Signals
import Text
import Time

/// Follows one message through a configuration, for `gangway try`.
package struct DryRun {
    package private(set) var lines: [String] = []
    /// False if nothing takes the message, or something refuses it.
    package private(set) var isAccepted = true
    private let configuration: Configuration

    package init(_ configuration: Configuration, topic: String, payload: Bytes) {
        self.configuration = configuration
        guard !topic.isEmpty, !topic.utf8.contains(where: { $0 == "+" || $0 == "#" }) else {
            describe(.refused(Refusal("no message can have this topic; give one that is not empty and has no + or #")))
            return
        }
        let matches = Rehearsal(configuration.mqtt).matches(topic: topic, payload: payload)
        if matches.isEmpty {
            let inputs = configuration.mqtt.inputs.flatMap(\.topics).map(\.description).joined(separator: ", ")
            add(
                "nothing",
                "the topic is not under \(configuration.mqtt.root)/, and "
                    + (inputs.isEmpty ? "there are no inputs" : "fits no input: \(inputs)"))
            isAccepted = false
        }
        for match in matches {
            add("rule", match.rule)
            for outcome in match.outcomes { describe(outcome) }
        }
    }

    private mutating func describe(_ outcome: Rehearsal.Outcome) {
        switch outcome {
        case .event(let description): add("event", description)
        case .nothing(let reason): add("nothing", reason)
        case .refused(let reason):
            add("refused", reason.description)
            isAccepted = false
        case .signal(let signal, let room, let topic):
            add("signal", text(SignalPayload.write(signal, room: room)))
            if let topic { add("  mqtt", topic) }
            for door in Door.allCases { add("  \(door)", configuration.message(of: door, for: signal, in: room)) }
            for (index, rule) in configuration.mqtt.outputs.enumerated() {
                let publications = rule.publications(
                    of: signal, in: room, settings: configuration.mqtt, now: Clock.wall)
                for publication in publications {
                    add("  output \(index + 1)", publication.topic + " " + text(publication.payload))
                }
                if publications.isEmpty {
                    add("  output \(index + 1)", "nothing: " + rule.reasonToSkip(signal, in: room))
                }
            }
        }
    }

    private func text(_ payload: Bytes) -> String {
        payload.isEmpty ? "(empty)" : String(decoding: payload, as: UTF8.self)
    }

    private mutating func add(_ label: String, _ text: String) {
        lines.append(label + String(repeating: " ", count: max(12 - label.count, 1)) + text)
    }
}

extension OutputRule {
    fileprivate func reasonToSkip(_ signal: Signal, in room: RoomName) -> String {
        if let own = self.room, own != room { return "it is for the room \(own)" }
        return signals.contains(signal.kind)
            ? "\(format) has no message for it" : "\(signal.kind) is not among its signals"
    }
}
