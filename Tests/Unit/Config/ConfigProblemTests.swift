import Config
import Gateway
import Testing
import Text

@Suite struct ConfigProblemTests {
    private func problems(_ yaml: Bytes) -> [ConfigProblem] {
        #expect(throws: ConfigProblems.self) {
            try ConfigFile<Configuration>(yaml, path: "bridge.yml", environment: ["EMPTY": "", "TOKEN": "hunter2"])
        }?.problems ?? []
    }

    @Test("Every problem is reported at once, from the top down, with a remedy")
    func allAtOnce() {
        let yaml = """
            outputs:
              - { topc: a, format: pusher }
            mqtt:
              keepalive: soon
            """
        #expect(
            problems(Bytes(yaml)).map(\.description) == [
                "bridge.yml:2: 'outputs.topic' is missing. Give a 'topic' or a 'url'.",
                "bridge.yml:2: unknown key 'topc' in 'outputs'. Did you mean 'topic'?",
                "bridge.yml:4: 'mqtt.keepalive' cannot be 'soon'. "
                    + "Give a time from 5 to 65535 seconds, such as 10, 10s, 500ms or 2m.",
            ])
    }

    @Test(
        "One fault is one problem, which names its line and cause",
        arguments: [
            ("", 1, "no settings"), ("- a", 1, "not a mapping"), ("version: 2", 1, "only version"),
            ("mqtt:\n\troot: a", 2, "tab"), ("mqtt:\n  root: a\n\turl: b", 3, "tab"),
            ("mqtt:\n  root: a\n  root: b", 3, "duplicate key 'root', first on line 2"),
            ("```yaml\nversion: 1", 1, "code fence"), ("version:\u{A0}1\nlog:", 1, "no-break space"),
            ("mqtt:\n\u{A0}\u{A0}root: a", 2, "no-break space"),
            ("version: 1\n---\nlog: {}", 2, "second YAML document"),
            ("mqtt: &a [*a]", 1, "no finished anchor"), ("mqtt: {<<: 1}", 1, "merges only mappings"),
            ("mqtt: {root: !env X}", 1, "tag"), ("mqtt: " + String(repeating: "[", count: 99), 1, "nested"),
            ("rooms:\n  {room}: {}", 2, "Put quotes"), ("mqtt: {root: ${A}}", 1, "Put quotes"),
            ("mqtt: on", 1, "not a section"), ("mqtt: {root: [a]}", 1, "not a single value"),
            ("limits: {sendQueue: 1}", 1, "Did you mean 'send_queue'?"), ("log: {zzz: 1}", 1, "are level, format"),
            ("mqtt:\n  root: ${NOPE}", 2, "NOPE, which is not set"), ("socketio:\n  secret: ${EMPTY}", 2, "is empty"),
            ("mqtt:\n  root: ${A", 2, "malformed variable"), ("socketio: {secret: ''}", 1, "is empty"),
            ("socketio: {secret: {file: none}}", 1, "cannot be read"), ("socketio: {secret: {a: b}}", 1, "neither"),
            ("socketio: {secret: {file: /dev/null}}", 1, "empty"),
            ("socketio: {secret: {file: /dev/zero}}", 1, "larger"),
            ("mqtt: {url: 'http://a'}", 1, "mqtt:// or mqtts://"), ("mqtt: {password: a}", 1, "no username"),
            ("mqtt: {ca: /dev/null}", 1, "not TLS"), ("mqtt: {root: a/#}", 1, "no +"),
            ("mqtt: {root: a/}", 1, "none empty"),
            ("listen: 6001", 1, "http://127.0.0.1:6001"), ("listen: http://example.test", 1, "IP address"),
            ("listen: https://127.0.0.1", 1, "no certificate"),
            ("listen: {url: 'https://127.0.0.1', cert: /dev/null}", 1, "'listen.key' is missing"),
            ("listen: http://0.0.0.0:6002\nadmin:", 2, "own port"),
            ("listen: http://0.0.0.0:1\nsocketio:\n  secret: demo-secret", 3, "not on loopback"),
            ("listen: http://[::]:1\npusher: {app_id: 1, key: k, secret: demo-secret}", 2, "not on loopback"),
            ("listen: http://0.0.0.0:1\nvideosdk: {secret: '${X:-demo-secret}'}", 2, "not on loopback"),
            ("pusher:\n  app_id: 1\n  key: k", 1, "'pusher.secret' is missing"),
            ("pusher: {app_id: 1, key: k, secret: s, guests: true}", 1, "no Pusher channels"),
            ("limits: {connections: 0}", 1, "from 1 to"), ("limits: {connections: '1,500'}", 1, "whole number"),
            ("limits: {connections: 1.000}", 1, "whole number"), ("limits: {rooms: 99999999999999999999}", 1, "whole"),
            ("limits: {outbox: 64K}", 1, "64KiB"), ("limits: {idle_time: -1}", 1, "a time"),
            ("rooms: {_a: {}}", 1, "no room name"), ("rooms: {a: {pusher: {presence: chat}}}", 1, "presence-"),
            ("rooms: {a: {pusher: {likes: 'a b'}}}", 1, "channel name"),
            ("rooms: {a: {pusher: {likes: '{user}'}}}", 1, "braces"),
            ("rooms: {a: {socketio: {namespace: a}}}", 1, "starts with /"),
            ("rooms: {a: {socketio: {events: [chat, disconnect]}}}", 1, "reserved by Socket.IO"),
            ("rooms: {a: {socketio: {events: [update]}}}", 1, "the gateway's own events"),
            ("rooms:\n a: {pusher: {likes: b}}\n b: {pusher: {likes: '{room}'}}", 3, "rooms.a.pusher.likes"),
            ("rooms:\n a: &a {socketio: {namespace: /}}\n b: *a", 2, "'rooms.b.socketio.namespace' is '/'"),
            ("rooms: {'{room}': {socketio: {namespace: /}}}", 1, "same for every room"),
            ("rooms: {'{room}': {pusher: {likes: '{room}', presence: 'presence-{room}'}}}", 1, "same name"),
            ("outputs: [{topic: live/x, format: pusher}]", 1, "under the root"),
            ("outputs: [{topic: '{user}/{room}/{signal}', format: pusher}]", 1, "under the root"),
            ("outputs: [{topic: 'a/{usr}', format: pusher}]", 1, "no braces but"),
            ("outputs: [{topic: a, format: xml}]", 1, "one of gangway"),
        ])
    func faults(yaml: String, line: Int, cause: String) {
        let found = problems(Bytes(yaml))
        #expect(found.map(\.line) == [line])
        #expect(found.first?.description.contains(cause) == true, "\(found)")
    }

    @Test(
        "No problem repeats a secret",
        arguments: [
            "mqtt: {url: 'mqtt://a:hunter2@b'}", "socketio: {secret:hunter2}", "socketio: {secret: 'hunter2${'}",
            "socketio: {secret: *hunter2}", "socketio: {secret: !hunter2 }", "socketio:\n  secret: @hunter2",
            "mqtt: {keepalive: '${TOKEN}'}", "socketio: hunter2", "socketio: {secret: [[hunter2]]}",
        ])
    func secrets(yaml: String) {
        #expect(!"\(problems(Bytes(yaml)))".contains("hunter2"))
    }

    @Test("Aliases of aliases are stopped before they are expanded")
    func aliasBomb() {
        let levels = (1...40).map { "x-\($0): &a\($0) [*a\($0 - 1), *a\($0 - 1), *a\($0 - 1)]\n" }
        #expect(problems(Bytes("x-0: &a0 x\n" + levels.joined())).first?.complaint.contains("aliases expand") == true)
    }

    @Test("A file in another encoding is refused at the line that shows it")
    func latin1() {
        let found = problems(Bytes("version: 1\n# caf") + [0xE9] + Bytes(" au lait\n"))
        #expect(found.map(\.line) == [2] && found.map(\.remedy) == ["Save the file as UTF-8."])
    }

    @Test("A missing file is a problem with no line")
    func missingFile() {
        let error = #expect(throws: ConfigProblems.self) {
            try ConfigFile<Configuration>(path: "no/such.yml", environment: [:])
        }
        #expect(error?.description.begins(with: "no/such.yml: cannot be read: No such file or directory.") == true)
    }
}
