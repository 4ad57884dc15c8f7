import JSON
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

extension JSONObject {
    /// It must have a field of its own.
    func encoded(adding lists: KeyValuePairs<String, EncodedList>) -> Bytes {
        var text = encoded()
        text.removeLast()
        for (key, list) in lists {
            text.append(",\"\(key)\":[")
            text += list.items
            text.append("]")
        }
        text.append("}")
        return text
    }
}
