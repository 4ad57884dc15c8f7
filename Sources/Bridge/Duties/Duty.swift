import MQTT
import Signals

/// Work that only the leader does. It is made when this gateway takes the lead, and dropped when it loses it.
protocol Duty: AnyObject {
    /// Foreign topics that it needs to hear, with what is retained on them.
    var filters: [String] { get }

    /// A message that came by one of its filters. It has the retain flag only if it was replayed.
    func heard(_ message: Publication, by filter: String)
    /// What apps are being told, with presence merged to one signal a user.
    func observe(_ signal: Signal, in room: RoomName)
    func tick()
    /// The gateway is stopping in good order.
    func withdraw()
}

extension Duty {
    var filters: [String] { [] }

    func heard(_ message: Publication, by filter: String) {}
    func observe(_ signal: Signal, in room: RoomName) {}
    func tick() {}
    func withdraw() {}
}
