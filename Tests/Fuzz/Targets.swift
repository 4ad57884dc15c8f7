import Crypto
import Doors
import Formats
import Gateway
import JSON
import MQTT
import Net
import Signals
import Text
import Time

@testable import BrokerProtocol
@testable import Config
@testable import EngineIO
@testable import Pusher
@testable import SocketIO
@testable import VideoSDK

private let secret = Secret("fuzz")
private let now = Timestamp(milliseconds: 1_800_000_000_000)
private let limits = AppLimits()

extension Target {
    static let all: [Target] = [
        Target("json", seeds: [#"{"a":[-1.5e+3,true,false,null,{}],"é":"\ud83c\udf89\n\u0000"}"#]) { (bytes: Bytes) in
            guard let value = try? JSONValue(parsing: bytes) else { return }
            expect(bytes.text != nil, "a document that is not UTF-8 was accepted")
            for written in [value.encoded(), value.encoded(asciiOnly: true)] {
                expect(try? JSONValue(parsing: written).encoded(), is: value.encoded())
            }
        },
        Target("payloads", seeds: Seeds.payloads) { (bytes: Bytes) in
            for kind in Signal.Kind.allCases {
                guard let signal = try? SignalPayload.read(bytes, as: kind, user: nil, limits: limits) else { continue }
                expectToSurviveTheBroker(signal)
            }
        },
        Target(
            "videosdk",
            seeds: [
                #"{"request":true,"id":1,"method":"pubsubPublish","data":{"topic":"A","message":"b","options":{}}}"#
            ]
        ) { (bytes: Bytes) in
            _ = try? Post(payload: bytes, limits: limits)
            guard let request = try? ProtooRequest(parsing: bytes, limits: limits) else { return }
            var session = ParticipantSession(user: .anonymous, limits: limits)
            _ = try? session.received(request, at: 0, limits: limits)
            session.admitted()
            _ = try? session.received(request, at: 0, limits: limits)
        },
        Target("formats", seeds: Seeds.formats + Seeds.fleets) { (bytes: Bytes) in
            // Most fleets name the user only in the topic.
            var named = FormatContext()
            named.user = UserID("a")
            for format in Format.allCases {
                for context in [FormatContext(), named] {
                    for signal in (try? format.read(bytes, context: context))?.compactMap(\.signal) ?? [] {
                        expectToSurviveTheBroker(signal)
                        for other in Format.allCases { _ = other.encode(signal, context: FormatContext()) }
                    }
                }
            }
        },
        Target("sparkplug", binarySeeds: Seeds.sparkplug, test: readAsSparkplug),
        web,
        settings,
        Target("zones", seeds: Seeds.zones, test: readAsZones),
        Target("keys", seeds: Seeds.keySets, test: readAsKeySet),
        Target("paths", seeds: ["a.b[-1].c", #"$["a.b"]"#, "io[id=66].value"]) { (text: String) in
            let document = try? JSONValue(parsing: #"{"a":{"b":[{"c":1}]},"a.b":2,"io":[{"id":66,"value":3}]}"#)
            _ = FieldPath(text)?.value(in: document ?? .null)
        },
        Target("names", seeds: ["\u{FEFF}id;name\r\n007;\"Van, \"\"7\"\"\"\r\n;\r\n", "a,b\n"]) { (bytes: Bytes) in
            for (id, name) in (try? NamesFile(bytes))?.names ?? [:] {
                expect(!id.text.isEmpty && !name.isEmpty, "an empty cell")
            }
        },
        Target("audience", seeds: Seeds.audience) { (text: String) in
            guard let payload = try? JSONValue(payload: Bytes(text), limits: AppLimits()) else { return }
            _ = try? Sanction(payload)
            let totals = try? Totals(Bytes(text), limits: AppLimits())
            expect(totals?.tally.sum ?? 0 >= 0, "the totals are below zero")
        },
        Target("topics", seeds: Seeds.topics) { (text: String) in
            let topics = Topics(root: "live")
            _ = try? topics.meaning(of: text)
            let level = TopicLevel.escape(text)
            expect(!level.utf8.contains { $0 < 0x20 || "/+#".utf8.contains($0) }, "\(level) is not one level")
            expect(Bytes(TopicLevel.unescape(level)), is: Bytes(text))
            guard let user = UserID(text) else { return }
            expect(try? topics.meaning(of: topics.signal(.like, .lobby, user)), is: .signal(.like, .lobby, user))
        },
        Target("http", seeds: Seeds.http) { (bytes: Bytes) in
            for readsResponses in [false, true] {
                let whole = httpMessages(in: [bytes[...]], readsResponses: readsResponses)
                expect(httpMessages(in: bytes.pieces, readsResponses: readsResponses), is: whole)
                for case .request(let request, _) in whole {
                    _ = (request.contentType, request.cookie("guest"), try? EngineRequest(request))
                }
            }
        },
        Target("websocket", binarySeeds: Seeds.webSocket) { bytes in
            for isClient in [false, true] {
                let whole = webSocketEvents(in: [bytes[...]], isClient: isClient)
                expect(webSocketEvents(in: bytes.pieces, isClient: isClient), is: whole)
                for case .text(let text) in whole { expect(text.text != nil, "text that is not UTF-8 was accepted") }
            }
        },
        Target("urls", seeds: ["wss://[::1]:8/a?b=c+d&e=%F0%9F%8E%89&f", "mqtt://localhost", "/app/k%65y"]) {
            (text: String) in
            _ = HTTPRequest(method: "GET", target: text)
            try? Handshake.check(path: text, protocolVersion: text, appKey: "key")
            let escaped = text.percentEncoded { "%&+=".unicodeScalars.contains($0) }
            expect(FormFields("a=" + escaped)["a"].map { Bytes($0) }, is: Bytes(text))
            guard let url = Endpoint(text) else { return }
            _ = url.isLoopback
            expect(Endpoint(url.description + url.target), is: url)
        },
        Target("tokens", seeds: [#"{"sub":"a","exp":2e9,"nbf":1}"#, WebToken.sign([:], with: secret), "YQ.YQ=="]) {
            (text: String) in
            expect((try? WebToken.verify(text, with: Secret("other"), at: now)) == nil, "a forgery was accepted")
            _ = Guest(cookie: text)
            _ = Bytes(base64: text)
            expect(Bytes(base64: Bytes(text).base64URL), is: Bytes(text))
            if let guest = Guest(name: text) {
                expect(Guest(cookie: guest.cookie), is: guest)
            }
            // No mutation finds a signature, so the input is also signed.
            guard let claims = try? JSONValue(parsing: text).object,
                let verified = try? WebToken.verify(WebToken.sign(claims, with: secret), with: secret, at: now)
            else { return }
            expect(verified, is: claims)
        },
        Target("pusher", seeds: Seeds.pusher) { (bytes: Bytes) in
            _ = try? ClientFrame(parsing: bytes, limits: limits)
            _ = ChannelName("cache-a").flatMap { try? ChannelEvent(record: bytes, on: $0) }
            _ = try? GuestForm(bytes, limits: limits).required("name")
            let query = FormFields(String(decoding: bytes, as: UTF8.self)).fields.map { ($0.name, $0.value) }
            let request = APIRequest(method: "POST", path: "/apps/1/events", query: query, body: bytes)
            if let parameters = try? request.parameters(limits: limits) {
                _ = try? Trigger(parameters, limits: limits)
                _ = try? Trigger.batch(parameters, limits: limits)
            }
            let app = PusherSettings(appID: "1", key: "key", secret: secret)
            let caller = Caller(address: ClientAddress(octets: [127, 0, 0, 1]), isLocal: true)
            expect((try? request.authenticate(for: app, from: caller, at: now)) == nil, "a forgery was accepted")
        },
        Target("engineio", seeds: ["4hello\u{1E}bAQID\u{1E}2probe\u{1E}6", "6:4hello2:4€6:b4AQID"]) { (bytes: Bytes) in
            for framing in Generation.allCases.map({ Framing(generation: $0) }) {
                // The WebSocket layer passes on no text but UTF-8.
                for frame in [EngineMessage.text(Bytes(String(decoding: bytes, as: UTF8.self))), .binary(bytes)] {
                    guard let packet = try? framing.packet(inFrame: frame) else { continue }
                    expect(try? framing.packet(inFrame: framing.frame(packet)), is: packet)
                }
                for form in PayloadForm.allCases where (form == .separated) == (framing.generation == .v4) {
                    guard let packets = try? framing.packets(inPayload: bytes, as: form) else { continue }
                    let again = try? framing.packets(inPayload: framing.payload(packets, as: form), as: form)
                    // Engine.IO 3 has to guess how often its text was encoded.
                    guard form == .counted, framing.generation == .v3 else {
                        expect(again, is: packets)
                        continue
                    }
                    expect(again?.count, is: packets.count)
                }
            }
        },
        Target("socketio", seeds: [#"0/vans,{"token":"a"}"#, #"2/vans,12["like",{}]"#, "31[]"]) { (bytes: Bytes) in
            guard let packet = try? SocketPacket(parsing: bytes) else { return }
            _ = (try? JSONValue(parsing: packet.json)).map { SocketEvent(json: $0) }
            // What we write is JSON or nothing; other text could pass for a namespace.
            guard packet.json.isEmpty || (try? JSONValue(parsing: packet.json)) != nil else { return }
            expect(try? SocketPacket(parsing: packet.encoded), is: packet)
        },
        Target("relay", seeds: Seeds.relay) { (bytes: Bytes) in
            guard let api = Endpoint("https://127.0.0.1:1") else { return }
            let settings = RelaySettings(hostedRoom: "a", credentials: .token(secret), api: api)
            var session = RelaySession(settings)
            for case .publish(let signal) in session.received(bytes, at: 0) { expectToSurviveTheBroker(signal) }
            let request = IngestRequest(settings, participantID: "a", at: now)
            for status in [200, 401] { _ = try? request.socketURL(status: status, body: bytes) }
        },
        Target("config", seeds: Seeds.configurations) { (bytes: Bytes) in
            // `{ file: PATH }` would read whatever path the fuzzer thought of.
            guard !bytes.indices.contains(where: { bytes[$0...].starts(with: "file".utf8) }) else { return }
            do throws(ConfigProblems) {
                _ = try ConfigFile<Configuration>(bytes, path: "/nonexistent/bridge.yml", environment: ["SET": "1"])
            } catch {
                expect(!"\(error)".isEmpty, "a file was refused without a reason")
            }
        },
        Target("templates", seeds: Seeds.templates, text: fillAsTemplate),
        Target("timestamps", seeds: ["2024-02-29T23:59:60.9995+01:30", "9999-12-31 23:59:59Z", "1.7e9"]) {
            (text: String) in
            for case let time? in [Timestamp(iso8601: text), Double(text).flatMap { Timestamp(seconds: $0) }] {
                expect(Timestamp(iso8601: time.description), is: time)
            }
        },
    ]
}
