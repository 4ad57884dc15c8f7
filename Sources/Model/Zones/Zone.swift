import JSON
import Signals
import Text
import Time

package struct Zone {
    package static let nameRule = "a zone's name is 1 to 128 bytes of text"
    /// A fix with a worse accuracy, in metres, decides only if its whole circle is on one side.
    private static let vague: Double = 100

    package let name: ExactText
    var shapes: [Shape]
    /// How many metres beyond the edge a user must be to leave.
    var margin: Double = 25
    /// How long a user must stay on the other side for a crossing to count.
    var dwell: Seconds = 0
    /// Nil if everyone counts.
    package var users: Set<UserID>?
    var data: JSONValue?

    package static func isName(_ text: String) -> Bool { (1...128).contains(text.utf8.count) }

    package func counts(_ user: UserID) -> Bool { users?.contains(user) ?? true }

    /// Whether a user who was inside may still be.
    func keeps(_ position: Position) -> Bool {
        shapes.contains { $0.isWithin(margin + (position.accuracy?.value ?? 0), of: Coordinate(position)) }
    }

    /// Whether a user is inside now, given whether the zone `covers` the point itself. Nil if the fix cannot tell.
    func holds(_ position: Position, covers: Bool, wasInside: Bool) -> Bool? {
        guard let accuracy = position.accuracy?.value, accuracy > Self.vague else {
            return covers || wasInside && keeps(position)
        }
        if covers, shapes.contains(where: { $0.covers(accuracy, round: Coordinate(position)) }) { return true }
        return covers || keeps(position) ? nil : false
    }
}
