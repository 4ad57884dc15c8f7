import JSON
import Signals
import Text

/// The firmwares that report availability and button presses.
enum HomeDevices {
    /// A device's name may hold slashes, so the user arrives with whatever subtopic follows the name.
    static func readZigbee2MQTT(_ payload: FleetPayload) throws(Refusal) -> [Reading] {
        var payload = payload
        let levels = payload.context.user?.text.fields(separatedBy: "/") ?? []
        if levels.first == "bridge" { return [.skipped("this is the bridge's own topic")] }
        // `action` repeats what the device's own topic says.
        if levels.dropFirst().contains(where: ["set", "get"].contains) || levels.dropFirst().last == "action" {
            return [.skipped("this is a command or a copy")]
        }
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

    static func readTasmota(_ payload: FleetPayload) throws(Refusal) -> [Reading] {
        if payload.topicEnds(with: "/LWT") || payload.word == "online" || payload.word == "offline" {
            return [try payload.availability(online: ["online"], offline: ["offline"])]
        }
        var readings: [Reading] = []
        for field in payload.value.object?.fields ?? [] where field.key.begins(with: "Button") {
            guard let action = field.value["Action"]?.string?.lowercased(), action != "clear" else { continue }
            readings.append(try payload.press(action, by: payload.user()))
        }
        if case let gps = payload["GPS"] ?? payload.value, gps["lat"] != nil || gps["lon"] != nil {
            var position = try Position(checkingLat: gps["lat"], lon: gps["lon"])
            position.altitude = gps["alt"]?.measure()
            readings.append(
                position.isNullIsland ? .noFix : payload.signal(.location(position), by: try payload.user()))
        }
        return readings.isEmpty ? [.skipped("the report has no button action and no position")] : readings
    }

    static func readShelly(_ payload: FleetPayload) throws(Refusal) -> [Reading] {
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

    static func readESPHome(_ payload: FleetPayload) throws(Refusal) -> [Reading] {
        guard payload.context.topic != "homeassistant/status" else {
            return [.skipped("this is Home Assistant's own status")]
        }
        return [try payload.availability(online: ["online"], offline: ["offline"])]
    }

    static func readHomie(_ payload: FleetPayload) throws(Refusal) -> [Reading] {
        if payload.context.topic != nil && !payload.topicEnds(with: "/$state") {
            return [.skipped("only $state is read")]
        }
        if payload.word == "init" || payload.word == "sleeping" { return [.skipped("this state changes nothing")] }
        return [try payload.availability(online: ["ready", "alert"], offline: ["lost", "disconnected"])]
    }
}
