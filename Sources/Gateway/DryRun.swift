import Bridge
import Config
import Formats
import Signals
import Telemetry
import Text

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
        case .nothing(let reason): add("nothing", reason)
        case .refused(let reason):
            add("refused", reason.description)
            isAccepted = false
        case .signal(let signal, let room, let topic):
            add("signal", text(SignalPayload.write(signal, room: room)))
            if let topic { add("  mqtt", topic) }
            for door in Door.allCases { add("  \(door)", message(of: door, for: signal, in: room)) }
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

    private func message(of door: Door, for signal: Signal, in room: RoomName) -> String {
        let context = configuration.mqtt.formatContext(for: room)
        guard configuration.serves(room, by: door) else { return "nothing: the room does not have this door" }
        if door == .pusher, signal.kind == .location,
            let channel = configuration.pusher?.rooms.positionChannel(of: signal.user, in: room)
        {
            return text(PusherFormat.eventForFollowers(of: signal).frame(on: channel.text))
        } else if configuration.policies[door]?[room]?.receive.contains(signal.kind) == false {
            return "nothing: \(signal.kind) is not in the room's receive list"
        } else if door == .pusher, let entry = configuration.pusher?.rooms[room],
            (signal.kind == .like ? entry.likes : entry.presence) == nil
        {
            return "nothing: the room has no channel for it"
        }
        return Format(rawValue: door.rawValue)?.encode(signal, context: context).map(text)
            ?? "nothing: this door has no message for it"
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

extension Configuration {
    fileprivate func serves(_ room: RoomName, by door: Door) -> Bool {
        switch door {
        case .pusher: pusher?.rooms[room] != nil
        case .socketio: socketio?.rooms[room] != nil
        case .videosdk: relays[room] != nil || videosdk?.secret != nil && videosdk?.rooms[room] != nil
        }
    }
}
