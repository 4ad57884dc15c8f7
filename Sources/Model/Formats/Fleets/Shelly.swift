import JSON
import Signals
import Text

/// Availability and button presses.
enum Shelly {
    static let format = Format(
        "shelly", read: read,
        habits: FleetHabits(
            usualTopics: ["shellies/{user}/online", "{user}/online", "{user}/events/rpc"],
            furtherTopics: ["shellies/{user}/input_event/+"], device: input, hasButtons: true))

    private static let firstGenerationPresses = ["S": "single", "SS": "double", "SSS": "triple", "L": "hold"]
    private static let presses = [
        "single_push": "single", "double_push": "double", "triple_push": "triple", "long_push": "hold",
    ]

    /// Each input of a first-generation device counts its own presses.
    private static func input(on topic: String) -> String? {
        topic.contains(text: "/input_event/") ? topic.fields(separatedBy: "/").last : nil
    }

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        if payload.topicEnds(with: "/online") || payload.word == "true" || payload.word == "false" {
            return [try payload.availability(online: ["true"], offline: ["false"])]
        }
        if let count = payload["event_cnt"] {
            guard let event = payload["event"]?.string, !event.isEmpty else {
                return [.skipped("nothing has been pressed")]
            }
            let action = firstGenerationPresses[event] ?? event.lowercased()
            let button = payload.context.topic.flatMap(input).flatMap { Int($0) }
            return [try payload.press(action, by: payload.user(), id: count, button: button)]
        }
        guard payload["method"]?.string == "NotifyEvent" else { return [.skipped("this is no NotifyEvent")] }
        guard let events = payload["params"]?["events"]?.array else { throw Refusal("a NotifyEvent has params.events") }
        let shelly = try payload.user(or: payload["src"])
        return events.map { event in Reading { () throws(Refusal) in try read(event, at: shelly, in: payload) } }
    }

    /// A Bluetooth button is a user of its own: by its component on the Shelly that heard it, or by the address that a
    /// script gives.
    private static func read(_ event: JSONValue, at shelly: UserID, in payload: ForeignPayload) throws(Refusal)
        -> Reading
    {
        let name = event["event"]?.string ?? ""
        if name == "shelly-blu", let data = event["data"], let user = data["address"]?.string.flatMap(UserID.init) {
            let codes = (data["button"]?.array ?? [data["button"] ?? .null]).compactMap(\.identifier)
            let actions = ["1": "single", "2": "double", "3": "triple", "4": "hold", "5": "hold", "6": "hold"]
            guard let action = codes.lazy.compactMap({ actions[$0] }).first else {
                return .skipped("the event is no push")
            }
            return try payload.press(action, by: user, id: data["pid"])
        }
        guard let action = presses[name] else { return .skipped("the event is no push") }
        guard let component = event["component"]?.string, component.begins(with: "bthome") else {
            return try payload.press(action, by: shelly, button: event["id"]?.number?.integer)
        }
        guard let button = UserID("\(shelly)/\(component)") else { throw Refusal(UserID.rule) }
        return try payload.press(action, by: button)
    }
}
