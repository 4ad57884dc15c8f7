import JSON
import Signals
import Text

/// Availability, by the Homie convention.
enum Homie {
    static let format = Format(
        "homie", read: read,
        habits: FleetHabits(
            usualTopics: ["homie/{user}/$state", "homie/5/{user}/$state"], topics: topics, hasRoots: true))

    /// In version 5, a device's description names the root whose connection it shares.
    private static func topics(givenBy topic: String) -> [String] {
        guard topic.contains(text: "/5/"), let device = topic.removing(suffix: "/$state") else { return [topic] }
        return [device + "/$description", topic]
    }

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        if payload.topicEnds(with: "/$description") {
            guard let root = payload["root"]?.string.flatMap(UserID.init) else {
                return [.skipped("the device has no root")]
            }
            return [.dependency(try payload.user(), root: root)]
        }
        if payload.context.topic != nil && !payload.topicEnds(with: "/$state") {
            return [.skipped("only $state is read")]
        }
        if payload.word == "init" || payload.word == "sleeping" { return [.skipped("this state changes nothing")] }
        return [try payload.availability(online: ["ready", "alert"], offline: ["lost", "disconnected"])]
    }
}
