import Signals
import Text
import Time

struct Zone {
    static let nameRule = "a zone's name is 1 to 128 bytes of text"
    /// A fix's accuracy widens the margin by at most so many metres, or a poor receiver would never leave.
    private static let mostDoubt: Double = 100

    let name: ExactText
    var shapes: [Shape]
    /// How many metres beyond the edge a user must be to leave.
    var margin: Double = 25
    /// How long a user must stay on the other side for a crossing to count.
    var dwell: Seconds = 0

    static func isName(_ text: String) -> Bool { (1...128).contains(text.utf8.count) }

    /// Whether a user who was inside still is.
    func keeps(_ position: Position) -> Bool {
        let reach = margin + min(position.accuracy?.value ?? 0, Self.mostDoubt)
        return shapes.contains { $0.isWithin(reach, of: Coordinate(position)) }
    }
}
