import Config
import Gateway
import Signals
import Testing
import Text

@testable import Pusher
@testable import SocketIO
@testable import VideoSDK

@Suite struct ReloadTests {
    private func reload(from first: String, to later: String...) throws -> (settings: Configuration, held: [String]) {
        var file = try ConfigFile<Configuration>(Bytes(first), path: "bridge.yml", environment: [:])
        for yaml in later { file = try ConfigFile(Bytes(yaml), path: "bridge.yml", environment: [:], replacing: file) }
        return (file.settings, file.waitingForRestart)
    }

    @Test(
        "The demo secret does not reach a public listener that stays",
        arguments: [
            "pusher: { app_id: 1, key: k, secret: SECRET }", "socketio: { secret: SECRET }",
            "videosdk: { secret: SECRET }",
        ])
    func demoSecret(door: String) throws {
        let running = "listen: [http://0.0.0.0:6001]\n" + door.replacing("SECRET", with: "a-secret-of-our-own")
        #expect(try reload(from: running, to: door.replacing("SECRET", with: "another-of-our-own")).held == ["listen"])
        #expect(throws: ConfigProblems.self) {
            try reload(from: running, to: door.replacing("SECRET", with: "demo-secret"))
        }
    }

    @Test("A public console that stays does not lose its token")
    func adminToken() throws {
        let running = "admin: { listen: 'http://0.0.0.0:6002', token: sesame-sesame-sesame }"
        #expect(throws: ConfigProblems.self) {
            try reload(from: running, to: "admin: { listen: 'http://127.0.0.1:6002' }")
        }
        #expect(try reload(from: running, to: "version: 1").settings.admin == reload(from: running).settings.admin)
    }

    @Test("A login stays with its broker and rules with their root, each is named, and the rest is taken")
    func broker() throws {
        let (settings, held) = try reload(
            from: "mqtt: { username: a, password: b }",
            to: """
                mqtt: { url: 'mqtt://127.0.0.1:1884', username: c, password: d, keepalive: 77, root: other }
                outputs: [{ topic: live/lobby/like, format: text }]
                presence: { wills: 3 }
                """)
        #expect(held == ["mqtt.url", "mqtt.username", "mqtt.password", "mqtt.root", "outputs"])
        #expect(settings.mqtt.broker.username == "a" && settings.fleets.outputs.isEmpty)
        #expect(settings.mqtt.broker.keepalive == 77 && settings.mqtt.presence.wills == 3)
    }

    @Test("A login for the same broker is taken")
    func login() throws {
        let (settings, held) = try reload(from: "mqtt: { username: a }", to: "mqtt: { username: b }", "version: 1")
        #expect(held == [] && settings.mqtt.broker.username == nil)
    }

    @Test("What is fixed stays through any number of reloads, even when its section goes")
    func sectionGone() throws {
        let (settings, held) = try reload(
            from: "mqtt: { root: a }\nlimits: { payload_size: 99 }", to: "version: 1", "log:")
        #expect(held == ["mqtt.root", "limits.payload_size"] && settings.mqtt.presence.root == "a")
    }

    @Test("A default that is written out is no change")
    func explicitDefault() throws {
        #expect(try reload(from: "socketio:", to: "mqtt: { root: live }\nsocketio: { ping_interval: 25s }").held == [])
    }

    @Test("A listener that stays takes its new certificate though another is added")
    func certificate() throws {
        let listener = "{ url: 'https://127.0.0.1:6001', cert: /dev/null, key: KEY }"
        let (settings, held) = try reload(
            from: "listen: [\(listener.replacing("KEY", with: "/dev/null"))]",
            to: "listen: [http://127.0.0.1:7001, \(listener.replacing("KEY", with: "/dev/zero"))]")
        #expect(held == ["listen"] && settings.listeners.map(\.identity?.key) == ["/dev/zero"])
    }

    @Test("A new payload size reaches no part")
    func payloadSize() throws {
        let running = """
            pusher: { app_id: 1, key: k, secret: s }
            rooms: { lobby: { videosdk: { room: lobby, relay: { room: abc, token: t } } } }
            """
        let (settings, held) = try reload(from: running, to: running + "\nlimits: { payload_size: 1MB }")
        let limits = [
            settings.mqtt.presence.appLimits, settings.fleets.appLimits,
            settings.doors.module(PusherModule.self)?.settings.limits,
            settings.doors.module(VideoSDKModule.self)?.relays[.lobby]?.limits,
        ]
        #expect(held == ["limits.payload_size"] && limits.allSatisfy { $0 == AppLimits() })
    }

    @Test("A door that stays on against the file gets no wider lists than either file gave it, and its new relay")
    func lists() throws {
        let (settings, _) = try reload(
            from: """
                videosdk: { secret: s }
                rooms: { lobby: { videosdk: { room: lobby, receive: [like, location] } } }
                """,
            to: """
                rooms:
                  lobby: { videosdk: { room: lobby, receive: [like, presence], relay: { room: abc, token: t } } }
                """)
        #expect(settings.doors.roomRules.policy(of: .videosdk, in: .room(.lobby)).receive == [.like])
        #expect(settings.doors.module(VideoSDKModule.self)?.relays[.lobby]?.hostedRoom == "abc")
    }
}
