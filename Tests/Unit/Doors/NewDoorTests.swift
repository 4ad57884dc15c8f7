import Config
import Crypto
import Doors
import Rooms
import Signals
import Testing
import Text

/// A door that says no more than the compiler demands.
private struct BareModule: DoorModule {
    static let id = DoorID("bare")
    let secret: Secret?

    static func readRoom(_ section: Section, naming: inout RoomNaming) -> Secret? {
        section.live.value("secret", .secret)
    }

    init(_ section: Section?, rooms: RoomCatalog<Secret>, surroundings: DoorSurroundings) {
        secret = section?.live.value("secret", .secret)
    }

    var isOn: Bool { secret != nil }
    var openEntrances: [String] { [] }

    func place(of address: DoorAddress) -> Place { .door(address) }
    func check(_ event: DoorEvent) {}
    func serves(_ room: RoomName) -> Bool { true }
    func message(for event: RoomEvent, in room: RoomName) -> Bytes { Bytes("hello") }
    func token(for request: TokenRequest) -> String { "" }
    func open(in context: DoorContext) -> (any Door)? { nil }
}

@Suite("What a new door gets without asking") struct NewDoorTests {
    private func read(_ yaml: String, replacing running: ConfigFile<DoorSettings>? = nil) throws -> ConfigFile<
        DoorSettings
    > {
        try ConfigFile(Bytes(yaml), path: "bridge.yml", environment: [:], replacing: running) { file in
            var addresses = ListenAddresses()
            return DoorSettings(
                file, modules: [BareModule.self], listeners: addresses.readListeners(file), limits: AppLimits(),
                ownLimits: [:])
        }
    }

    @Test(
        "The demo secret is refused off loopback",
        arguments: ["bare: { secret: demo-secret }", "rooms: { a: { bare: { secret: demo-secret } } }"])
    func demoSecret(yaml: String) throws {
        _ = try read(yaml)
        let error = #expect(throws: ConfigProblems.self) { try read("listen: http://0.0.0.0:1\n" + yaml) }
        #expect(error?.description.contains("public demo-secret") == true)
    }

    @Test("Its rooms have send and receive lists, which its previews obey")
    func lists() throws {
        let doors = try read("rooms: { lobby: { bare: { receive: like } } }").settings
        let previews = [Signal.Body.like(), .reaction(emoji: "🎉")].flatMap {
            doors.previews(of: Signal($0, user: .anonymous), in: .lobby)
        }
        #expect(previews.map(\.text) == ["hello", "nothing: reaction is not in the room's receive list"])
    }

    @Test("Turning it off needs a restart")
    func turningOff() throws {
        let file = try read("rooms:", replacing: read("bare: { secret: s }"))
        #expect(file.waitingForRestart == ["turning bare on or off"] && file.settings.all[0].module.isOn)
    }
}
