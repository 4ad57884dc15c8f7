import MQTT
import Rooms
import Text

/// A message that the leader sends to its own listener and session, to find the same place in both.
struct Marker {
    static let path = Tables.privateFolder + "marker"

    /// Tells one spell as the leader from all others, whose markers may still be in the session.
    let spell: String
    let number: Int
    /// Its leader is stopping, and deals with nothing after it.
    let isLast: Bool

    init(spell: String, number: Int, isLast: Bool) {
        self.spell = spell
        self.number = number
        self.isLast = isLast
    }

    init?(_ message: Publication) {
        guard let fields = message.payload.text?.fields(separatedBy: " "), fields.count > 1, let number = Int(fields[1])
        else { return nil }
        self.init(spell: fields[0], number: number, isLast: fields.last == "last")
    }

    var payload: Bytes { Bytes("\(spell) \(number)" + (isLast ? " last" : "")) }
}
