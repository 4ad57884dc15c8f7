import JSON
import Signals
import Text
import Time

/// The fields that a device chose itself, within a format that says who sent them and when.
struct WrappedFields {
    let fields: JSONValue
    let payload: ForeignPayload
    let user: UserID
    var name: String?
    var time: Timestamp?
    /// Of the message.
    var id: JSONValue?

    private var mapping: Mapping { payload.mapping }

    /// By the rule's paths. A device that reports only what has changed needs its `last` position for the rest.
    func location(after last: @autoclosure () -> Position? = nil) -> Reading? {
        let measures = Mapping.Target.measures
        guard mapping.fields[.lat] != nil, measures.contains(where: { mapping.field($0, in: fields) != nil }) else {
            return nil
        }
        let last = last()
        let lat = mapping.field(.lat, in: fields) ?? last?.lat.json
        let lon = mapping.field(.lon, in: fields) ?? last?.lon.json
        guard lat != nil, lon != nil else { return .noFix }
        return Reading { () throws(Refusal) in
            location(at: try Position(checkingLat: lat, lon: lon).completed(by: last))
        }
    }

    /// The first object with a latitude and a longitude, as decoders and Cayenne LPP write them.
    func foundLocation(in value: JSONValue, depth: Int = 3) -> Reading? {
        guard depth > 0, let object = value.object else { return nil }
        let roles = object.fields.compactMap { FieldRole(key: $0.key, in: .location, from: .app) }
        guard roles.contains(.lat), roles.contains(.lon) else {
            return object.fields.lazy.compactMap { foundLocation(in: $0.value, depth: depth - 1) }.first
        }
        return Reading { () throws(Refusal) in
            let found = try SignalFields(object, kind: .location, source: .app)
            guard found.lat != nil || found.lon != nil else { return .noFix }
            return location(at: try found.position())
        }
    }

    func location(at position: Position) -> Reading {
        position.isNullIsland ? .noFix : completed(.location(position))
    }

    /// What the rule's `value` finds, unless it says that the button is up.
    var press: Reading? {
        guard let value = mapping.field(.value, in: fields), case let word = Mapping.key(value),
            mapping.values[word] != nil || !["", "false", "0"].contains(word)
        else { return nil }
        let isPlain = mapping.values.isEmpty && (word == "true" || word == "1")
        return Reading { () throws(Refusal) in
            completed(
                .reaction(emoji: try SignalReader.emoji(.string(isPlain ? "single" : value.string ?? word))), id: id)
        }
    }

    private func completed(_ body: Signal.Body, id: JSONValue? = nil) -> Reading {
        payload.signal(body, by: user, name: name, time: time, id: id).changingSignal {
            $0 = mapping.completing($0, from: fields)
            $0.data = mapping.keptFields(of: fields)
        }
    }
}

extension JSONValue {
    /// A decoder's fields over those of their message, so that a path may name either.
    func overlaid(with decoded: JSONValue?) -> JSONValue {
        .object(JSONObject(fields: (object?.fields ?? []) + (decoded?.object?.fields ?? [])))
    }
}
