import Config
import Net
import Testing
import Text

@testable import Gateway

@Suite struct FixedSettingsTests {
    private func parse(_ yaml: String) throws -> Configuration {
        try Configuration.parse(Bytes(yaml), path: "bridge.yml", environment: [:])
    }

    private func reload(from old: String, to new: String) throws -> (settings: Configuration, held: [String]) {
        var settings = try parse(new)
        let held = try settings.keepFixedSettings(of: parse(old))
        return (settings, held)
    }

    @Test(
        "The demo secret does not reach a public listener that stays",
        arguments: [
            "pusher: { app_id: 1, key: k, secret: SECRET }", "socketio: { secret: SECRET }",
            "videosdk: { secret: SECRET }",
        ])
    func demoSecret(door: String) throws {
        let running = "listen: [http://0.0.0.0:6001]\n" + door.replacing("SECRET", with: "ours")
        #expect(try reload(from: running, to: door.replacing("SECRET", with: "new")).held == ["listen"])
        #expect(throws: NetProblem.self) {
            try reload(from: running, to: door.replacing("SECRET", with: "demo-secret"))
        }
    }

    @Test("A public console that stays does not lose its token")
    func adminToken() throws {
        let running = "admin: { listen: 'http://0.0.0.0:6002', token: sesame }"
        #expect(throws: NetProblem.self) { try reload(from: running, to: "admin: { listen: 'http://127.0.0.1:6002' }") }
        #expect(try reload(from: running, to: "version: 1").settings.admin == parse(running).admin)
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
        #expect(settings.mqtt.broker.username == "a" && settings.mqtt.outputs.isEmpty)
        #expect(settings.mqtt.broker.keepalive == 77 && settings.mqtt.wills == 3)
    }

    @Test("A listener that stays takes its new certificate though another is added")
    func certificate() throws {
        var running = try parse("version: 1")
        running.listeners[0].identity = TLSIdentity(certificate: "old", key: "old")
        var new = try parse("listen: [http://127.0.0.1:7001, http://127.0.0.1:6001]")
        new.listeners[1].identity = TLSIdentity(certificate: "new", key: "new")
        #expect(try new.keepFixedSettings(of: running) == ["listen"])
        #expect(new.listeners.map(\.identity?.key) == ["new"])
    }

    @Test("A new payload size reaches no part")
    func payloadSize() throws {
        let running = """
            pusher: { app_id: 1, key: k, secret: s }
            rooms:
              lobby:
                pusher: { likes: likes }
                videosdk: { room: lobby, relay: { room: abc, token: t } }
            """
        let (settings, held) = try reload(from: running, to: running + "\nlimits: { payload_size: 1MB }")
        #expect(held == ["limits.payload_size"])
        #expect(try settings == parse(running))
    }

    @Test("A door that stays on against the file gets no wider lists than either file gave it")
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
        #expect(settings.policies[.videosdk]?[.lobby]?.receive == [.like])
    }
}
