import JSON
import Signals
import Text

/// A way to write a signal as one payload, for outputs, inputs and `gangway translate`.
package enum Format: String, CaseIterable, Sendable {
    case gangway, text, pusher, socketio, videosdk, geojson, owntracks
    case zigbee2mqtt, tasmota, shelly, esphome, homie, traccar, meshtastic, nmea

    /// The others are only read.
    package static let writable: [Format] = [.gangway, .text, .pusher, .socketio, .videosdk, .geojson, .owntracks]

    /// Nil when the format has nothing to say for this signal.
    package func encode(_ signal: Signal, context: FormatContext) -> Bytes? {
        switch self {
        case .gangway: SignalPayload.write(signal, room: context.room)
        case .text: Bytes(Self.bareText(of: signal))
        case .pusher: PusherFormat.encode(signal, context: context)
        case .socketio: SocketIOFormat.event(for: signal).json.encoded()
        case .videosdk: VideoSDKFormat.encode(signal, context: context)
        case .geojson: GeoJSON.encode(signal)
        case .owntracks: OwnTracks.encode(signal, now: context.now)
        case .zigbee2mqtt, .tasmota, .shelly, .esphome, .homie, .traccar, .meshtastic, .nmea: nil
        }
    }

    /// Unlike `read`, it reports an app's message that is no signal.
    package func decode(_ payload: Bytes, context: FormatContext) throws(Refusal) -> [Signal] {
        let readings = try read(payload, context: context)
        if Door(rawValue: rawValue) != nil, case .skipped(let reason) = readings.first { throw Refusal(reason) }
        return readings.compactMap(\.signal)
    }

    package func read(_ payload: Bytes, context: FormatContext) throws(Refusal) -> [Reading] {
        if self == .meshtastic, context.topic.map(Trackers.isMeshtasticProtobuf) == true {
            return [.skipped("only JSON packets are read")]
        }
        let value = try JSONValue(payload: payload, limits: context.limits)
        let fleet = FleetPayload(value: value, format: self, context: context)
        switch self {
        case .gangway, .text:
            let named = value.object?.value(ignoringCase: "signal")?.string?.lowercased()
            guard let kind = context.signal ?? named.flatMap(Signal.Kind.init) else {
                throw Refusal("the payload does not say which signal it is, and none was given")
            }
            return [.signal(try SignalPayload.read(value, as: kind, user: context.user))]
        case .pusher: return try PusherFormat.decode(value, context: context)
        case .socketio: return [try SocketIOFormat.decode(value, context: context)]
        case .videosdk: return [try VideoSDKFormat.decode(value, context: context)]
        case .geojson: return try GeoJSON.read(fleet)
        case .owntracks: return try OwnTracks.read(fleet)
        case .zigbee2mqtt: return try HomeDevices.readZigbee2MQTT(fleet)
        case .tasmota: return try HomeDevices.readTasmota(fleet)
        case .shelly: return try HomeDevices.readShelly(fleet)
        case .esphome: return try HomeDevices.readESPHome(fleet)
        case .homie: return try HomeDevices.readHomie(fleet)
        case .traccar: return try Trackers.readTraccar(fleet)
        case .meshtastic: return try Trackers.readMeshtastic(fleet)
        case .nmea: return try NMEA.read(fleet)
        }
    }

    private static func bareText(of signal: Signal) -> String {
        switch signal.body {
        case .like(let emoji): emoji ?? VideoSDKFormat.defaultLikes[0]
        case .reaction(let emoji): emoji
        case .presence(let online): online ? "online" : "offline"
        case .location(let position): position?.text ?? ""
        }
    }
}
