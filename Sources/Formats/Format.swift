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
    ]

    /// The others are only read.
    package static let writable = allCases.filter { $0.writer != nil }

    typealias Reader = @Sendable (ForeignPayload) throws(Refusal) -> [Reading]
    typealias Writer = @Sendable (Signal, FormatContext) -> Bytes?

    package let rawValue: String
    package let habits: FleetHabits
    /// It is what the door of the same name speaks.
    package let isForApps: Bool
    private let reader: Reader
    private let writer: Writer?

    init(
        _ name: String, read: @escaping Reader, write: Writer? = nil, habits: FleetHabits = FleetHabits(),
        isForApps: Bool = false
    ) {
        rawValue = name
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
    package func decode(_ payload: Bytes, context: FormatContext) throws(Refusal) -> [Signal] {
        let readings = try read(payload, context: context)
        if isForApps, case .skipped(let reason) = readings.first { throw Refusal(reason) }
        return readings.compactMap(\.signal)
    }

    package func read(_ payload: Bytes, context: FormatContext) throws(Refusal) -> [Reading] {
        if let reason = context.topic.flatMap(habits.reasonToSkip) { return [.skipped(reason)] }
        let value = try JSONValue(payload: payload, limits: context.limits)
        return try reader(ForeignPayload(value: value, format: self, context: context))
    }
}
