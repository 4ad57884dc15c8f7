import Config
import Gateway
import Signals
import Tasks
import Text
import Time

/// The size of a schedule's world.
struct Scenario {
    var habits = Habits.mosquitto
    var rooms = ["lobby", "yard"].compactMap(RoomName.init)
    /// How long each gateway's process has been running when the schedule begins.
    var uptime: Seconds = 0
    var fleets: FleetSettings?
    var countsSubscribers = false
    /// With one, sockets are also lost and gateways also stop in good order.
    var grace: Seconds = 0
    /// The times in which apps are used and faults happen.
    var busy: [Range<Seconds>] = [0..<24]
    /// Long enough after that for the longest freeze to end, and for silence and the sweep to run their course.
    var end: Seconds = 72

    static let brief = Scenario()

    static let graceful = Scenario(grace: 6, end: 80)

    /// Where losses cannot be seen, they are repaired only by the next routine load.
    static func on(_ habits: Habits) -> Scenario { Scenario(habits: habits, end: 180) }

    /// Its quiet spells outlast every lease, so what is not renewed is lost.
    static func long() throws -> Scenario {
        let yaml = "inputs: [{ topic: 'fleet/{room}/{user}', signal: presence }]"
        let fleets = try ConfigFile<Configuration>(Bytes(yaml), path: "bridge.yml", environment: [:]).settings.fleets
        return Scenario(
            rooms: ["lobby", "yard", "sea"].compactMap(RoomName.init), uptime: 365 * 86_400, fleets: fleets,
            countsSubscribers: true, busy: [0..<30, 330..<360], end: 1000)
    }
}
