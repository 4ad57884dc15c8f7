import JSON
import Signals

/// Availability, by the Homie convention.
enum Homie {
    static let format = Format(
        "homie", read: read, habits: FleetHabits(usualTopics: ["homie/{user}/$state", "homie/5/{user}/$state"]))

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        if payload.context.topic != nil && !payload.topicEnds(with: "/$state") {
            return [.skipped("only $state is read")]
        }
        if payload.word == "init" || payload.word == "sleeping" { return [.skipped("this state changes nothing")] }
        return [try payload.availability(online: ["ready", "alert"], offline: ["lost", "disconnected"])]
    }
}
