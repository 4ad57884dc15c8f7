import Signals
import Text

@testable import Formats

extension Format {
    static let pusher = PusherFormat.format
    static let socketio = SocketIOFormat.format
    static let videosdk = VideoSDKFormat.format
    static let geojson = GeoJSON.format
    static let owntracks = OwnTracks.format
    static let zigbee2mqtt = Zigbee2MQTT.format
    static let tasmota = Tasmota.format
    static let ttn = ThingsStack.format
    static let shelly = Shelly.format
    static let esphome = ESPHome.format
    static let homie = Homie.format
    static let traccar = Traccar.format
    static let meshtastic = Meshtastic.format
    static let nmea = NMEA.format
    static let sparkplug = Sparkplug.format

    func decode(_ payload: Bytes, context: FormatContext) throws(Refusal) -> [Signal] {
        try readStrictly(payload, context: context).compactMap(\.signal)
    }
}
