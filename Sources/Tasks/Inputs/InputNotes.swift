import JSON
import Rooms
import Signals
import Text
import Time

/// What an input must know across a restart or a change of leader. It is forgotten a month after its last use.
enum NoteRecord: RecordKind {
    static let filter = Tables.notesFilter
    static let retention = Retention.leased(30 * 86_400)

    static func parts(of key: ExactText) -> [String] { [key.text] }
    static func key(from parts: [String]) -> ExactText { ExactText(parts[0]) }

    static func value(in payload: Bytes, at key: ExactText, under rules: RoomRules) -> JSONValue? {
        try? JSONValue(parsing: payload)
    }

    static func payload(of note: JSONValue, at key: ExactText) -> Bytes { note.encoded() }

    static func limit(for key: ExactText, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.members, of: "inputs' notes on their devices", key: "members")
    }
}

/// One input's notes, each at a path of its own choosing.
struct InputNotes {
    let input: String
    /// Release 0.2.0 kept them under these.
    let formerNames: [String]
    let table: RetainedTable<NoteRecord>

    subscript(path: [String]) -> JSONValue? {
        get {
            for name in formerNames { move(path, from: name) }
            table.renewIfOld(key(path))
            return table[key(path)]
        }
        nonmutating set { table.set(newValue, for: key(path), pace: .eachTick) }
    }

    /// For a note that the next leader must have once the message behind it is acknowledged.
    func writeAtOnce(_ note: JSONValue, at path: [String]) {
        if table[key(path)] != note { table.set(note, for: key(path), pace: .always) }
    }

    /// A device's note is under the id that the device gives itself, which a rule may have renamed.
    func deleteAll(of user: RoomUser, isTheirDevice: (UserID) -> Bool) {
        let presses = key(["press", user.room.text, user.user.text, ""]).text
        let devices = key(["device", ""]).text
        for key in table.walkKeys() {
            let device = key.text.removing(prefix: devices).flatMap { UserID($0) }
            if key.text.begins(with: presses) || device.map(isTheirDevice) == true { table.set(nil, for: key) }
        }
    }

    private func move(_ path: [String], from name: String) {
        guard let note = table[key(path, of: name)] else { return }
        if table[key(path)] == nil { table.set(note, for: key(path)) }
        table.set(nil, for: key(path, of: name))
    }

    private func key(_ path: [String], of name: String? = nil) -> ExactText {
        ExactText(([name ?? input] + path).joined(separator: ":"))
    }
}
