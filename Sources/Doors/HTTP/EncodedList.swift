import Formats
import JSON
import Rooms
import Signals
import Text

/// A JSON array whose items are encoded already, so that a long one can be built over many turns.
struct EncodedList {
    fileprivate var items = Bytes()

    var size: Int { items.count }

    mutating func append(_ item: Bytes) {
        if !items.isEmpty { items.append(",") }
        items += item
    }
}

extension Signal {
    /// A member or a position, as a list of the room has it: a position also says which zones it is in.
    func entry(in room: RoomName, as state: RoomState?) -> Bytes {
        var text = SignalPayload.write(self, room: room)
        guard kind == .location, let zones = state?.zones(of: user), !zones.isEmpty else { return text }
        text.removeLast()
        return text + Bytes(",\"zones\":") + zones.json.encoded() + Bytes("}")
    }
}

extension JSONObject {

    func encoded(adding lists: KeyValuePairs<String, EncodedList>) -> Bytes {
        var text = encoded()
        text.removeLast()
        for (key, list) in lists {
            text.append((text.count > 1 ? "," : "") + "\"\(key)\":[")
            text += list.items
            text.append("]")
        }
        text.append("}")
        return text
    }
}
