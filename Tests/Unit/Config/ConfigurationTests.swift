import Config
import Crypto
import FoundationEssentials
import Gateway
import Signals
import Testing
import Text

@testable import Pusher
@testable import SocketIO

extension Configuration {
    fileprivate var pusher: PusherSettings? { doors.module(PusherModule.self).flatMap { $0.isOn ? $0.settings : nil } }
    fileprivate var socketio: SocketIOSettings? {
        doors.module(SocketIOModule.self).flatMap { $0.isOn ? $0.settings : nil }
    }
}

@Suite struct ConfigurationTests {
    private static let project = URL(filePath: #filePath).deletingLastPathComponent().appending(path: "../../..").path

    private func parse(_ yaml: String, _ environment: [String: String] = [:]) throws -> Configuration {
        try ConfigFile(Bytes(yaml), path: "bridge.yml", environment: environment).settings
    }

    @Test("The sample file serves the lobby to the tutorial apps, and other rooms by template")
    func sample() throws {
        let sample = try ConfigFile(path: Self.project + "/bridge.yml", environment: [:]).settings
        let vans = try #require(RoomName("vans"))
        #expect(sample.listeners.map(\.url.port) == [6001] && sample.admin?.listener.url.port == 6002)
        #expect(sample.pusher?.guestRoom == .lobby && sample.pusher?.clientEvents == true)
        #expect(sample.pusher?.channels.room(whose: .presence, is: .named("presence-chat")) == .lobby)
        #expect(sample.pusher?.channels.room(whose: .likes, is: .named("private-likes-vans")) == vans)
        #expect(sample.socketio?.rooms[.lobby]?.open == true && sample.socketio?.rooms[vans]?.open == false)
        #expect(sample.fleets.outputs.map(\.format.rawValue) == ["pusher", "socketio", "videosdk"])
        #expect(sample.fleets.formats[vans]?.likesChannel == NameTemplate("private-likes-{room}"))
    }

    @Test("Without its section a door is off, and whatever opens one is off by default")
    func defaults() throws {
        let bare = try parse("version: 1")
        #expect(bare.pusher == nil && bare.socketio == nil && bare.admin == nil)
        #expect(bare.listeners.map(\.url.description) == ["http://127.0.0.1:6001"])
        let doors = try parse("socketio:\npusher: {app_id: 1, key: k, secret: s}\nrooms: {a: {socketio: }}")
        #expect(doors.pusher?.guestRoom == nil && doors.pusher?.clientEvents == false)
        #expect(doors.socketio?.rooms.named.values.map { $0 } == [SocketIORoom(namespace: NameTemplate("/{room}"))])
    }

    @Test("VideoSDK's keys are accepted, and its likes reach the formats")
    func videoSDK() throws {
        let configuration = try parse(
            """
            videosdk: { secret: demo-secret, likes: [👍] }
            rooms:
              lobby: { videosdk: { relay: { room: abc, token: t, api_url: "http://127.0.0.1:1" } } }
              "{room}": { videosdk: { room: "{room}" } }
            inputs: []
            """)
        #expect(configuration.fleets.formats[.lobby]?.videoSDKLikes == ["👍"])
    }

    @Test(
        "How the YAML is written makes no difference",
        arguments: [
            "\u{FEFF}mqtt:\r\n  keepalive: 60\r\n  root: a\r\n",
            "--- # a comment\nmqtt: { keepalive: '60', root: \"a\" }\n...\n",
            #"{"mqtt": {"keepalive": "1m", "root": "a", "username": null}}"#,
            "x-base: &base { keepalive: 60, root: b }\nmqtt:\n  root: a\n  <<: *base",
            "x-1: &one { root: a }\nx-2: &two { root: b, keepalive: 60 }\nmqtt: { <<: [*one, *two] }",
            "mqtt:\n  keepalive: ${N}s\n  root: ${UNSET:-a}\n  username: ${UNSET:-}",
        ])
    func spellings(yaml: String) throws {
        #expect(try parse(yaml, ["N": "60"]).mqtt == parse("mqtt:\n  keepalive: 60\n  root: a").mqtt)
    }

    @Test("A value is taken as it is written, and a variable's value as it is set")
    func literalValues() throws {
        let pusher = try parse("pusher: {app_id: 007, key: no, secret: '$${A}$x${B}'}", ["B": "${C}: #"]).pusher
        #expect(pusher?.appID == "007" && pusher?.key == "no" && pusher?.secrets == [Secret("${A}$x${C}: #")])
    }

    @Test("Limits take units, and reach every part")
    func limits() throws {
        let configuration = try parse(
            """
            limits: { payload_size: 1.5KiB, outbox: 2 MB, header_time: 500ms, idle_time: 2m, connections: 10_000, guests: 5 }
            pusher: { app_id: 1, key: k, secret: s }
            socketio: {}
            """)
        let apps = [
            configuration.pusher?.limits, configuration.socketio?.limits, configuration.mqtt.presence.appLimits,
        ]
        #expect(apps.map { $0?.payloadSize } == [1536, 1536, 1536])
        #expect(configuration.mqtt.outboxLimit == 2_000_000 && configuration.pusher?.guestLimit == 5)
        #expect(configuration.net.headerTime == 0.5 && configuration.net.idleTime == 120)
        #expect(configuration.net.connections == 10_000)
    }

    @Test("A secret's file is found beside the configuration, and loses its line end")
    func secretFile() throws {
        let directory = FileManager.default.temporaryDirectory.appending(path: UUID().uuidString)
        try FileManager.default.createDirectory(at: directory, withIntermediateDirectories: true)
        defer { try? FileManager.default.removeItem(at: directory) }
        try Data("\u{FEFF}s3 cret\r\n".utf8).write(to: directory.appending(path: "secret"))
        let configuration = try ConfigFile(
            Bytes("socketio: {secret: {file: secret}}"), path: directory.path + "/bridge.yml", environment: [:]
        ).settings
        #expect(configuration.socketio?.tokens.secrets == [Secret("s3 cret")])
    }

    @Test("A room whose templated name belongs to a named room does without that door")
    func shadowedRoom() throws {
        let rooms = try #require(
            parse("socketio:\nrooms: {lobby: {socketio: {namespace: /chat}}, '{room}': {socketio: }}").socketio?.rooms)
        #expect(RoomDirectory(rooms, by: \.namespace).room(called: "/chat") == .lobby)
        #expect(rooms[try #require(RoomName("chat"))] == nil)
        #expect(rooms[try #require(RoomName("other"))] != nil)
    }

    @Test("The known keys include nested ones, with their types")
    func knownKeys() {
        let keys = Configuration.knownKeys
        #expect(keys.first { $0.path == ["rooms", "*", "socketio", "open"] }?.shape == .boolean)
        #expect(keys.first { $0.path == ["pusher", "webhooks", "[]", "url"] }?.isRequired == true)
        #expect(keys.first { $0.path == ["listen"] }?.shape == .list(.section(shorthand: "url")))
    }

    @Test("The manual's table of what needs a restart has every such key")
    func documentedRestarts() throws {
        let manual = try String(contentsOfFile: Self.project + "/docs/operators/operations.md", encoding: .utf8)
        let table = manual.split(separator: "\n").filter { $0.hasPrefix("|") }.joined()
        let fixed = Configuration.knownKeys.filter { $0.reload == .needsRestart && !$0.path.contains("[]") }
        #expect(fixed.count > 5)
        #expect(fixed.map { $0.path.joined(separator: ".") }.filter { !table.contains("`\($0)`") } == [])
    }

    @Test("The manual names every key")
    func documented() throws {
        let manual = try ["operators/configuration", "devices/inputs", "devices/outputs"].map {
            try String(contentsOfFile: "\(Self.project)/docs/\($0).md", encoding: .utf8)
        }.joined()
        let words = Set(manual.split { !$0.isLetter && $0 != "_" }.map(String.init) + ["*"])
        #expect(Configuration.knownKeys.compactMap(\.path.last).filter { !words.contains($0) } == [])
    }
}
