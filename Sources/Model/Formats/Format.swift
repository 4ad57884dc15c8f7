import JSON
import Signals
import Text

/// A way to write a signal as one payload, for inputs, outputs and `gangway translate`.
package struct Format: Sendable, RawRepresentable, CaseIterable, Hashable, CustomStringConvertible {
    /// A new format is one file and one line here.
    package static let allCases: [Format] = [
        .gangway,
        .text,
        PusherFormat.format,
        SocketIOFormat.format,
        VideoSDKFormat.format,
        GeoJSON.format,
        OwnTracks.format,
        Zigbee2MQTT.format,
        Tasmota.format,
        Shelly.format,
        ESPHome.format,
        Homie.format,
        Traccar.format,
        Meshtastic.format,
        NMEA.format,
        ThingsStack.format,
        ChirpStack.format,
        Sparkplug.format,
    ]

    /// The others are only read.
    package static let writable = allCases.filter { $0.writer != nil }

    typealias Parser = @Sendable (Bytes, AppLimits) throws(Refusal) -> JSONValue
    typealias Reader = @Sendable (ForeignPayload) throws(Refusal) -> [Reading]
    typealias Writer = @Sendable (Signal, FormatContext) -> Bytes?

    package let rawValue: String
    package let habits: FleetHabits
    /// It is what the door of the same name speaks.
    package let isForApps: Bool
    private let parser: Parser
    private let reader: Reader
    private let writer: Writer?

    init(
        _ name: String, parse: @escaping Parser = JSONValue.init(devicePayload:limits:), read: @escaping Reader,
        write: Writer? = nil, habits: FleetHabits = FleetHabits(),
        isForApps: Bool = false
    ) {
        rawValue = name
        parser = parse
        reader = read
        writer = write
        self.habits = habits
        self.isForApps = isForApps
    }

    package init?(rawValue name: String) {
        guard let format = Self.allCases.first(where: { $0.rawValue == name }) else { return nil }
        self = format
    }

    package var description: String { rawValue }

    /// Nil when the format has nothing to say for this signal.
    package func encode(_ signal: Signal, context: FormatContext) -> Bytes? { writer?(signal, context) }

    /// Unlike `read`, it reports an app's message that is no signal.
    package func readStrictly(_ payload: Bytes, context: FormatContext) throws(Refusal) -> [Reading] {
        let readings = try read(payload, context: context)
        if isForApps, case .skipped(let reason) = readings.first { throw Refusal(reason) }
        return readings
    }

    /// Throws if nothing in the payload can be read.
    package func read(_ payload: Bytes, context: FormatContext) throws(Refusal) -> [Reading] {
        if let topic = context.topic, let reason = habits.reasonToSkip(topic, context.user?.text) {
            return [.skipped(reason)]
        }
        let document = try parse(payload, limits: context.limits)
        let readings = (records(in: document, of: context.signal) ?? [document]).flatMap { read($0, context: context) }
        if let reason = readings.first?.refusal, readings.allSatisfy({ $0.refusal != nil }) { throw reason }
        return readings
    }

    package func parse(_ payload: Bytes, limits: AppLimits) throws(Refusal) -> JSONValue { try parser(payload, limits) }

    /// Nil for a payload that is one record. Whatever comes on a like's topic is one like.
    package func records(in document: JSONValue, of kind: Signal.Kind?) -> [JSONValue]? {
        isForApps || kind == .like && (self == .gangway || self == .text) ? nil : habits.records(document)
    }

    package func read(
        _ record: JSONValue, context: FormatContext, mapping: Mapping = Mapping(), memory: (any DeviceMemory)? = nil
    ) -> [Reading] {
        do {
            return try reader(
                ForeignPayload(value: record, format: self, context: context, mapping: mapping, memory: memory))
        } catch {
            return [.refused(error)]
        }
    }

    /// A record as a rule's paths see it.
    package func fields(of record: JSONValue) -> JSONValue {
        guard let decoded = habits.decoded?(record) else { return record }
        return record.overlaid(with: decoded)
    }

    /// Whether a record is one of those, such as a join, that a format sends without the device's own fields.
    package func lacksDecodedFields(_ record: JSONValue) -> Bool { habits.decoded.map { $0(record) == nil } ?? false }

    /// Whether its topics alone do not show who is talking.
    package var namesSpeakerInPayload: Bool { habits.speaker != nil }

    package func speaker(of record: JSONValue, context: FormatContext) -> UserID? {
        guard let speaker = habits.speaker else { return context.user }
        return speaker(ForeignPayload(value: record, format: self, context: context))
    }
}
