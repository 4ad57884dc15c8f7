import JSON
import Signals
import Text
import Time

/// The declarative part of an input: which payloads count, and where their fields are.
package struct Mapping: Equatable, Sendable {
    package enum Target: String, CaseIterable, Sendable {
        case user, room, device, name, time, lat, lon, accuracy, altitude, speed, heading
        case eventID = "event_id"
        /// The emoji, the state or the position, as it would be written on a signal's own topic.
        case value

        /// The numbers of a position.
        package static let measures: [Target] = [.lat, .lon, .accuracy, .altitude, .speed, .heading]
    }

    package struct Condition: Equatable, Sendable {
        package var path: FieldPath
        /// `*` stands for anything but nothing.
        package var values: [String]

        package init(path: FieldPath, values: [String]) {
            self.path = path
            self.values = values
        }
    }

    package var conditions: [Condition] = []
    package var fields: [Target: FieldPath] = [:]
    package var scales: [Target: Double] = [:]
    /// By lower-case key. When there are any, other values are skipped, unless `*` stands for them.
    package var values: [String: String] = [:]

    /// What goes into `data`, under which names.
    package var kept: [(name: String, path: FieldPath)] {
        get { Array(zip(keptNames, keptPaths)) }
        set {
            keptNames = newValue.map(\.name)
            keptPaths = newValue.map(\.path)
        }
    }
    private var keptNames: [String] = []
    private var keptPaths: [FieldPath] = []
    /// A format's own words for online and offline, by lower-case key.
    package var availability: [String: Bool] = [:]

    package init() {}

    package var paths: [FieldPath] { conditions.map(\.path) + fields.values + keptPaths }

    /// Which of `lat` and `lon` a field of this name holds, if either.
    package func coordinate(inField name: String) -> Target? {
        guard fields[.lat] == nil else { return [.lat, .lon].first { fields[$0]?.starts(at: name) == true } }
        return [.lat: .lat, .lon: .lon][FieldRole(key: name, in: .location, from: .topic)]
    }

    package func isTime(field name: String) -> Bool { fields[.time]?.starts(at: name) == true }

    package func time(in document: JSONValue) -> Timestamp? { field(.time, in: document).flatMap { Timestamp($0) } }

    /// Whether a position is made of a field of this name.
    package func usesForPosition(field name: String) -> Bool {
        if paths.contains(where: { $0.starts(at: name) }) { return true }
        return fields[.lat] == nil && fields[.value] == nil && FieldRole(key: name, in: .location, from: .app) != nil
    }

    /// The reason to skip a document, if there is one.
    package func unmetCondition(in document: JSONValue, or batch: JSONValue?) -> String? {
        conditions.first { condition in
            guard let found = condition.path.value(in: document) ?? batch.flatMap(condition.path.value),
                found != .string("")
            else { return true }
            return !condition.values.contains { Self.matches($0, found) }
        }.map { "\($0.path) is not \($0.values.map { $0 == "*" ? "given" : $0 }.joined(separator: " or "))" }
    }

    /// What all the records of a batch have in common often stands beside them.
    package func text(of target: Target, in document: JSONValue, or batch: JSONValue? = nil) throws(Refusal) -> String?
    {
        guard let path = fields[target] else { return nil }
        guard let text = (path.value(in: document) ?? batch.flatMap(path.value))?.wholeIdentifier else {
            throw Refusal("there is no \(target) at \(path)")
        }
        return text
    }

    /// Nil if it has none of them.
    package func keptFields(of document: JSONValue, or batch: JSONValue? = nil) -> JSONObject? {
        let fields = kept.compactMap { name, path in
            (path.value(in: document) ?? batch.flatMap(path.value)).map { JSONObject.Field(name, $0) }
        }
        return fields.isEmpty ? nil : JSONObject(fields: fields)
    }

    package func read(_ document: JSONValue, as kind: Signal.Kind, user: UserID?) throws(Refusal) -> Reading {
        var main = document
        if let path = fields[.value] {
            guard let found = path.value(in: document), found != .string("") else {
                return .skipped("there is no value at \(path)")
            }
            main = found
        }
        if kind == .location, let path = fields[.lat], path.value(in: document) == nil,
            fields[.lon]?.value(in: document) == nil
        {
            return .skipped("there is no position at \(path)")
        }
        var kind = kind
        if !values.isEmpty {
            guard let translated = listedValue(main).flatMap({ values[$0] }) ?? values["*"] else {
                return .skipped("\(main.text.excerpt) is not among the values")
            }
            main = .string(translated)
            if kind == .reaction && Self.key(translated) == "like" { kind = .like }
        }
        var signal: Signal
        if kind == .location && fields[.lat] != nil {
            let position = try Position(checkingLat: field(.lat, in: document), lon: field(.lon, in: document))
            signal = Signal(
                .location(position), user: try SignalReader(kind: kind, user: user, source: .topic).speaker())
        } else {
            if kind == .location, !scales.isEmpty, let position = main.object {
                main = scalingFields(of: position).json
            }
            signal = try SignalPayload.read(main, as: kind, user: user)
        }
        guard signal.position?.isBlankFrame != true else { return .noFix }
        return .signal(completing(signal, from: document))
    }

    /// With what the optional paths find.
    func completing(_ signal: Signal, from document: JSONValue) -> Signal {
        var signal = signal
        signal.name = field(.name, in: document)?.wholeIdentifier ?? signal.name
        signal.time = time(in: document) ?? signal.time
        signal.eventID = field(.eventID, in: document)?.eventID ?? signal.eventID
        guard var position = signal.position else { return signal }
        position.accuracy = field(.accuracy, in: document)?.measure() ?? position.accuracy
        position.altitude = field(.altitude, in: document)?.measure() ?? position.altitude
        position.speed = field(.speed, in: document)?.measure() ?? position.speed
        position.heading = field(.heading, in: document)?.measure() ?? position.heading
        signal.body = .location(position)
        return signal
    }

    /// Applies `values` to the reactions of a named format, such as a button's `double`.
    package func translate(_ reading: Reading) -> Reading {
        guard var signal = reading.signal, case .reaction(let action) = signal.body else { return reading }
        guard !values.isEmpty else { return reading }
        guard let translated = values[Self.key(action)] ?? values["*"] else {
            return .skipped("'\(action)' is not among the values")
        }
        signal.body = Self.key(translated) == "like" ? .like() : .reaction(emoji: translated)
        return .signal(signal)
    }

    /// Refuses a right side of `values` that is no such signal.
    package static func check(value: String, as kind: Signal.Kind) throws(Refusal) {
        _ = try SignalPayload.read(.string(value), as: kind, user: .anonymous)
    }

    /// The same text for mappings that mean the same, in whichever order they were written.
    package var canonicalText: String {
        let values = values.merging(availability.mapValues { $0 ? "online" : "offline" }) { first, _ in first }
        let parts: [[[String]]] = [
            conditions.map { [$0.path.description] + $0.values.sorted() },
            fields.map { [$0.key.rawValue, $0.value.description] },
            scales.map { [$0.key.rawValue, $0.value.description] }, values.map { [$0.key, $0.value] },
        ]
        return parts.map { $0.map { JSONValue.array($0.map(JSONValue.string)).text }.sorted().joined() }
            .joined(separator: ";")
    }

    package static func key(_ text: String) -> String { text.trimmed.lowercased() }

    static func key(_ value: JSONValue) -> String { key(value.plainText) }

    /// The key of `values` that stands for a value. Numbers are compared as numbers.
    func listedValue(_ found: JSONValue) -> String? {
        if case let key = Self.key(found), values[key] != nil { return key }
        guard found.number != nil else { return nil }
        return values.keys.filter { $0 != "*" && Self.matches($0, found) }.min()
    }

    static func matches(_ wanted: String, _ found: JSONValue) -> Bool {
        if wanted == "*" || key(wanted) == key(found) { return true }
        // From 2^53 on, different serial numbers would be one Double.
        guard let number = found.number?.value, abs(number) < 0x1p53 else { return false }
        return JSONNumber(digits: wanted.trimmed)?.value == number
    }

    /// Why the time that a document has is left out, if it is.
    package func unreadableTime(in document: JSONValue) -> Refusal? {
        guard let path = fields[.time], let value = path.value(in: document), value != .string(""),
            Timestamp(value) == nil
        else { return nil }
        return Refusal(
            "the time at \(path), \(value.text.excerpt), is neither RFC 3339 with a zone "
                + "nor a count since 1970 (from 2001 on), so it was left out")
    }

    /// A scale without a path applies to the field of that name.
    func field(_ target: Target, in document: JSONValue) -> JSONValue? {
        let path = fields[target] ?? (scales[target] == nil ? nil : FieldPath(target.rawValue))
        return path?.value(in: document).map { scaled($0, as: target) }
    }

    /// Scales a position's own fields however they are spelled, and keeps the rest.
    private func scalingFields(of position: JSONObject) -> JSONObject {
        let targets: [FieldRole: Target] = [
            .lat: .lat, .lon: .lon, .accuracy: .accuracy, .altitude: .altitude, .speed: .speed, .heading: .heading,
        ]
        return JSONObject(
            fields: position.fields.map { field in
                guard let role = FieldRole(key: field.key, in: .location, from: .topic), let target = targets[role]
                else { return field }
                return .init(field.key, scaled(field.value, as: target))
            })
    }

    private func scaled(_ value: JSONValue, as target: Target) -> JSONValue {
        guard let scale = scales[target] else { return value }
        return value.measure(times: scale, places: target == .lat || target == .lon ? 7 : 3)?.json ?? value
    }
}
