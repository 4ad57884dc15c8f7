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

    /// By the rule's paths if it has any, and otherwise wherever a decoder has put them.
    func locations(decodedAs decoded: JSONValue?) -> [Reading] {
        guard mapping.fields[.lat] == nil else { return [location()].compactMap { $0 } }
        return foundLocations(in: decoded)
    }

    func foundLocations(in value: JSONValue?) -> [Reading] {
        let fixes = value.map { DecodedFix.all(in: $0) } ?? []
        return fixes.map { fix in
            Reading { () throws(Refusal) in
                guard let position = try fix.position() else { return .noFix }
                guard fixes.count == 1 else {
                    // The message's own time and id would make them all one fix.
                    return location(at: position).changingSignal {
                        $0.time = fix.time ?? $0.time
                        $0.eventID = nil
                    }
                }
                var dated = self
                if let own = fix.time, time.map(own.isPlausible) != false { dated.time = own }
                return dated.location(at: position)
            }
        }
    }

    func location(at position: Position) -> Reading {
        position.isBlankFrame ? .noFix : completed(.location(position))
    }

    /// What the rule's `value` finds, unless it says that the button is up.
    var press: Reading? {
        guard let value = mapping.field(.value, in: fields) else { return nil }
        let listed = mapping.listedValue(value)
        let word = listed ?? Mapping.key(value.wholeIdentifier ?? value.plainText)
        guard listed != nil || !["", "false", "0"].contains(word) else { return nil }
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
