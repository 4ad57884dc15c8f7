import JSON
import Rooms
import Signals
import Text
import Time

/// Some late fixes of one user that have been acknowledged, and are yet to be judged.
enum LateFixRecord: RecordKind {
    struct Key: Hashable {
        let user: RoomUser
        let row: String
    }

    static let filter = Tables.privateFolder + "late/+/+/+"
    static let keepsOrderWithCursor = true
    static let fixesInRow = 500

    static func parts(of key: Key) -> [String] { [key.user.room.text, key.user.user.text, key.row] }

    static func key(from parts: [String]) throws(Refusal) -> Key {
        Key(user: RoomUser(try UserID(checking: parts[1]), in: try RoomName(checking: parts[0])), row: parts[2])
    }

    static func value(in payload: Bytes, at key: Key, under rules: RoomRules) -> [Fix]? {
        (try? JSONValue(parsing: payload))?.array?.compactMap { fix in
            guard let numbers = fix.array?.compactMap(\.number), numbers.count >= 3, let time = numbers[0].integer
            else { return nil }
            var position = Position(lat: numbers[1], lon: numbers[2])
            position.accuracy = numbers.dropFirst(3).first
            return Fix(position, at: Timestamp(milliseconds: time))
        }
    }

    static func payload(of fixes: [Fix], at key: Key) -> Bytes {
        let rows = fixes.map { fix in
            let numbers = [
                JSONNumber(fix.time?.milliseconds ?? 0), fix.position.lat, fix.position.lon, fix.position.accuracy,
            ]
            return JSONValue.array(numbers.compactMap { $0?.json })
        }
        return JSONValue.array(rows).encoded()
    }

    /// The table needs no limit of its own, because `LateVisits` bounds how many fixes the leader holds.
    static func limit(for key: Key, under rules: RoomRules) -> TableLimit? { nil }
}
