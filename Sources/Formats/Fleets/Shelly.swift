import JSON
import Signals

/// Availability and button presses.
enum Shelly {
    static let format = Format(
        "shelly", read: read,
        habits: FleetHabits(
            usualTopics: ["shellies/{user}/online", "{user}/online", "{user}/events/rpc"], hasButtons: true))

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        if payload.topicEnds(with: "/online") || payload.word == "true" || payload.word == "false" {
            return [try payload.availability(online: ["true"], offline: ["false"])]
        }
        guard payload["method"]?.string == "NotifyEvent" else { return [.skipped("this is no NotifyEvent")] }
        guard let events = payload["params"]?["events"]?.array else { throw Refusal("a NotifyEvent has params.events") }
        let presses = ["single_push": "single", "double_push": "double", "triple_push": "triple", "long_push": "hold"]
        return try events.map { event throws(Refusal) in
            guard let action = event["event"]?.string.flatMap({ presses[$0] }) else {
                return .skipped("the event is no push")
            }
            return try payload.press(action, by: payload.user(or: payload["src"]))
        }
    }
}
