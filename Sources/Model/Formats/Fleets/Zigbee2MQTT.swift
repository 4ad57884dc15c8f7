import JSON
import Signals
import Text

/// Availability and button presses of the devices behind one Zigbee2MQTT bridge.
enum Zigbee2MQTT {
    static let format = Format(
        "zigbee2mqtt", read: read,
        habits: FleetHabits(
            usualTopics: ["zigbee2mqtt/{user}"], topics: topics, parent: parent, reasonToSkip: reasonToSkip,
            records: { _ in nil }, speaker: speaker, hasButtons: true))

    private static let groups = "bridge/groups"

    private static func reasonToSkip(topic: String, user: String?) -> String? {
        let levels = user?.fields(separatedBy: "/") ?? []
        if levels.first == "bridge" { return user == groups ? nil : "this is the bridge's own topic" }
        // `action` repeats what the device's own topic says.
        let isCommand = levels.dropFirst().contains(where: ["set", "get"].contains)
        return isCommand || levels.dropFirst().last == "action" ? "this is a command or a copy" : nil
    }

    /// With `output: attribute`, each field comes bare on a topic of its own, which is not a device's name.
    private static func speaker(of payload: ForeignPayload) -> UserID? {
        let isReport = payload.value.object != nil && !payload.topicEnds(with: "/availability")
        return isReport && payload.context.user?.text != groups ? payload.context.user : nil
    }

    /// A device's name may hold slashes, so the user arrives with whatever subtopic follows the name.
    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        var payload = payload
        if payload.context.user?.text == groups {
            return [
                .groups((payload.value.array ?? []).compactMap { $0["friendly_name"]?.string.flatMap(UserID.init) })
            ]
        }
        // Zigbee2MQTT clears the topic of a device that is removed or renamed.
        if payload.word == "", !payload.topicEnds(with: "/availability") { return [.cleared(try payload.user())] }
        if let name = payload.context.user?.text.removing(suffix: "/availability") {
            payload.context.user = UserID(name)
        }
        // A lamp's own topic has a `state` too, but there it is ON or OFF.
        let state = payload.word ?? payload["state"]?.string ?? ""
        if payload.topicEnds(with: "/availability")
            || payload.context.topic == nil && ["online", "offline"].contains(state)
        {
            return [try payload.availability(online: ["online"], offline: ["offline"])]
        }
        guard let action = payload["action"], action != .string("") else {
            return [.skipped("the report has no action")]
        }
        guard let action = action.identifier else { throw Refusal("the action is not text") }
        return [try payload.press(action, by: payload.user())]
    }

    private static func topics(givenBy topic: String) -> [String] {
        let named = topic.contains(text: "{user") ? topic : topic.removing(suffix: "#").map { $0 + "{user}" } ?? topic
        return [named.replacingBytes(of: "/{user}", with: "/{user...}")]
    }

    private static func parent(of topic: String) -> String? {
        guard let base = topic.cut(at: "{")?.before, base.ends(with: "/"), !base.contains(byte: "+") else { return nil }
        return topic.begins(with: base + "{user") ? base + "bridge/state" : nil
    }
}
