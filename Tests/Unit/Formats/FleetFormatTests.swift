import Formats
import JSON
import Signals
import Testing
import Text
import Time

@Suite struct FleetFormatTests {
    private func read(_ format: Format, _ payload: String, topic: String? = nil, user: String? = "u") throws(Refusal)
        -> [Reading]
    {
        var context = FormatContext()
        (context.topic, context.user) = (topic, user.flatMap(UserID.init))
        return try format.read(Bytes(payload), context: context)
    }

    @Test(
        "Another kind of message, or one without a fix, is skipped",
        arguments: [
            (Format.owntracks, #"{"_type":"transition","lat":1,"lon":2}"#),
            (.zigbee2mqtt, #"{"state":"ON","battery":3}"#),
            (.zigbee2mqtt, #"{"action":""}"#), (.tasmota, #"{"POWER":"ON"}"#),
            (.tasmota, #"{"GPS":{"lat":0,"lon":0}}"#),
            (.shelly, #"{"method":"NotifyStatus"}"#),
            (.shelly, #"{"method":"NotifyEvent","params":{"events":[{"event":"btn_up"}]}}"#),
            (.homie, "init"), (.traccar, #"{"position":{"valid":false,"latitude":1,"longitude":2}}"#),
            (.traccar, #"{"event":{"type":"ignitionOn"},"position":{"latitude":1,"longitude":2}}"#),
            (.meshtastic, #"{"type":"text","from":1}"#),
            (.meshtastic, #"{"type":"position","from":1,"payload":{"latitude_i":0,"longitude_i":0}}"#),
            (.nmea, "$GPRMC,083015,V,,,,,,,251226,,,N"), (.nmea, "$GPGGA,083015,,,,,0,00,,,M,,M,,"),
            (.nmea, "$GPGSV,1,1,00"),
            (.geojson, #"{"type":"Feature","geometry":null}"#),
            (.geojson, #"{"type":"LineString","coordinates":[[1,2],[3,4]]}"#),
        ])
    func skipped(format: Format, payload: String) throws {
        #expect(try read(format, payload).map { if case .skipped = $0 { true } else { false } } == [true])
    }

    @Test(
        "A broken message is refused with its cause",
        arguments: [
            (Format.owntracks, #"{"_type":"location","lat":1}"#, "longitude is missing"),
            (.owntracks, "hello", "JSON object"),
            (.esphome, "maybe", "neither online nor offline"), (.homie, "up", "neither ready nor lost"),
            (.traccar, "{}", "position or an event"), (.meshtastic, #"{"type":"position","from":1e3}"#, "node number"),
            (.nmea, "$GNGGA,083015.00,5222.3860,N,00453.5320,E,1,09,0.9,3.2,M,46.0,M,,*73", "gives 72"),
            (.nmea, "$GPGGA,1,5299.0,N,00453.5,E,1,09,0.9,3.2", "degrees, minutes"), (.nmea, "$GPRMC,1,A", "cut short"),
            (.geojson, #"{"type":"Point","coordinates":[4,95]}"#, "out of range"),
        ])
    func refused(format: Format, payload: String, cause: String) {
        #expect(#expect(throws: Refusal.self) { try read(format, payload) }?.description.contains(cause) == true)
    }

    @Test(
        "Speed is in metres a second and heading in degrees, whatever the firmware",
        arguments: [
            (Format.tasmota, #"{"GPS":{"Lat":1,"Lon":2,"Fix":"3D-fix","Spd":18.0,"Hdng":84.0}}"#),
            (.meshtastic, meshtasticPosition(#""ground_speed":18,"ground_track":8400000"#)),
            (.meshtastic, meshtasticPosition(#""ground_speed":18,"ground_track":84,"sats_in_view":7"#)),
        ])
    func units(format: Format, payload: String) throws {
        let position = try #require(read(format, payload).first?.signal?.position)
        #expect([position.speed?.value, position.heading?.value] == [5, 84])
    }

    @Test(
        "What a device says beside its signal is in data",
        arguments: [
            (Format.owntracks, #"{"_type":"location","lat":1,"lon":2,"batt":71}"#, #"{"battery":71}"#),
            (.tasmota, #"{"Button2":{"Action":"SINGLE"}}"#, #"{"button":2}"#),
            (
                .shelly, #"{"method":"NotifyEvent","params":{"events":[{"id":1,"event":"long_push"}]}}"#,
                #"{"button":1}"#
            ),
            (.traccar, #"{"position":{"latitude":1,"longitude":2,"attributes":{"alarm":"sos"}}}"#, #"{"alarm":"sos"}"#),
            (.meshtastic, meshtasticPosition(#""ground_speed":5,"ground_track":84"#), #"{"ground_speed":5}"#),
        ])
    func extras(format: Format, payload: String, data: String) throws {
        let signal = try #require(read(format, payload).compactMap(\.signal).first)
        #expect(signal.data?.text == data)
        #expect(signal.position?.speed == nil)
    }

    @Test("Each fix of an NMEA buffer has its own time, across midnight")
    func nmeaBuffer() throws {
        let place = "5222.3860,N,00453.5320,E"
        let buffer = "$GPGGA,235950,\(place),1,09,0.9,3.2\n$GPRMC,000010,A,\(place),0,0,251226"
        #expect(
            try read(.nmea, buffer).map(\.signal?.time?.description)
                == ["2026-12-24T23:59:50.000Z", "2026-12-25T00:00:10.000Z"])
    }

    private static func meshtasticPosition(_ fields: String) -> String {
        #"{"type":"position","from":1,"payload":{"latitude_i":1,"longitude_i":1,\#(fields)}}"#
    }

    @Test("The Things Stack's stored position is no news, and one that only it found in an uplink is")
    func storedPosition() throws {
        let place = #"{"latitude":1,"longitude":2}"#
        let stored = #"{"uplink_message":{"locations":{"frm-payload":\#(place)}}}"#
        let found = #"{"location_solved":{"service":"frm-payload","location":\#(place)}}"#
        #expect(try read(.ttn, stored).compactMap(\.signal?.position).isEmpty)
        #expect(try read(.ttn, found).compactMap(\.signal?.position?.text) == ["1,2"])
    }

    @Test("South and west are negative, and several sentences may share a payload")
    func hemispheres() throws {
        let sentences =
            "$BDGGA,1,3351.5000,S,07030.0000,W,1,09,0.9,3.2\r\n$GPGGA,1,0000.0600,N,18000.0000,E,2,09,0.9,\r\n"
        #expect(try read(.nmea, sentences).map(\.signal?.position?.text) == ["-33.8583333,-70.5", "0.001,180"])
    }

    @Test(
        "An NMEA date in the last century gives a position without a time",
        arguments: [("311279", true), ("060180", false), ("220899", false), ("010100", true)])
    func century(date: String, hasTime: Bool) throws {
        let signal = try #require(read(.nmea, "$GPRMC,083015,A,5222.3860,N,00453.5320,E,0,0," + date).first?.signal)
        #expect((signal.time != nil) == hasTime)
    }

    @Test("An empty Meshtastic id is no event id", arguments: [(#""""#, nil), ("7", "7")] as [(String, String?)])
    func packetID(id: String, eventID: String?) throws {
        let packet = #"{"type":"position","from":1,"id":\#(id),"payload":{"latitude_i":1,"longitude_i":1}}"#
        #expect(try read(.meshtastic, packet).compactMap(\.signal).map(\.eventID) == [eventID])
    }

    @Test("A Zigbee2MQTT name may hold slashes, and its commands are not presses")
    func zigbeeTopics() throws {
        func users(_ name: String, _ payload: String) throws -> [String] {
            try read(.zigbee2mqtt, payload, topic: "z/" + name, user: name).compactMap(\.signal?.user.text)
        }
        #expect(try users("a/b/availability", "online") == ["a/b"])
        #expect(try users("a/b", #"{"action":"hold"}"#) == ["a/b"])
        #expect(
            try users("a/b/set", #"{"action":"hold"}"#) + users("a/action", "hold") + users("bridge/state", "online")
                == [])
    }

    @Test(
        "GeoJSON, OwnTracks and bare text round-trip what they can express",
        arguments: [Format.geojson, .owntracks, .text])
    func roundTrip(format: Format) throws {
        var random = SeededGenerator(seed: 6)
        for _ in 0..<300 {
            func coordinate(_ limit: Int) throws -> JSONNumber {
                try #require(JSONNumber(digits: "\(random.number(1 - limit...limit - 1)).\(random.number(1...999))0"))
            }
            var position = Position(lat: try coordinate(90), lon: try coordinate(180))
            var signal = Signal(
                .like(), user: try #require(UserID(random.awkwardText())), via: format == .text ? nil : format.rawValue)
            if format != .text {
                (position.accuracy, position.altitude) = (
                    JSONNumber(random.number(0...99)), JSONNumber(random.number(-9...999))
                )
                (position.speed, position.heading) = (
                    JSONNumber(5 * random.number(0...9)), JSONNumber(random.number(0...359))
                )
                signal.time = Timestamp(milliseconds: random.number(1_000_000_000...2_000_000_000) * 1000)
            }
            if format == .geojson {
                (signal.name, signal.data) = (random.awkwardText(), ["note": random.awkwardText()])
            }
            let others: [Signal.Body] =
                format == .text ? [.reaction(emoji: "👍🏽"), .presence(online: random.chance(0.5)), .location(nil)] : []
            signal.body = random.pick([.location(position)] + others)

            var context = FormatContext()
            (context.signal, context.user) = (signal.kind, format == .geojson ? nil : signal.user)
            #expect(try format.decode(#require(format.encode(signal, context: context)), context: context) == [signal])
        }
    }
}
