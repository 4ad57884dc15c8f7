import JSON
import Signals

extension JSONObject {
    /// Appends a field that the object does not have yet, unless there is no value.
    mutating func add(_ key: String, _ value: (some JSONRepresentable)?) {
        if let value { fields.append(Field(key, value.json)) }
    }

    mutating func add(_ position: Position) {
        add("lat", position.lat)
        add("lon", position.lon)
        add("accuracy", position.accuracy)
        add("altitude", position.altitude)
        add("speed", position.speed)
        add("heading", position.heading)
    }

    /// Followed by a sender's other fields, none of which may replace one of these.
    func followed(by others: JSONObject?) -> JSONObject {
        guard let others else { return self }
        return JSONObject(fields: fields + others.fields.filter { self[$0.key] == nil })
    }

    func value(ignoringCase key: String) -> JSONValue? { fields.last { $0.key.lowercased() == key }?.value }
}
