import Config
import Crypto
import Doors
import JSON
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

/// One socket of a door that has never heard of bans. It joins, and stops listening if the room refuses it.
private final class BareSocket: RoomListener {
    private(set) var heard: [Signal.Kind] = []
    private(set) var handle: RoomHandle?
    private var membership: Membership?
    private var isListening = false

    init(_ user: UserID, in hub: Hub) {
        handle = hub.open(.room(.lobby), as: BareModule.id, listener: self)
        membership = try? handle?.join(as: Signal(.presence(online: true), user: user)) {
            self.isListening = true
        } refused: { _ in
            self.isListening = false
        }
    }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        if isListening, case .like = event { heard.append(.like) }
    }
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
            doors.previews(of: Signal($0, user: .anonymous), in: .lobby, under: doors.roomRules)
        }
        #expect(previews.map(\.text) == ["hello", "nothing: reaction is not in the room's receive list"])
    }

    @Test("A banned user neither listens nor speaks", arguments: [true, false])
    func ban(isBannedFirst: Bool) throws {
        let gateway = try MemoryGateway("rooms: { lobby: {} }")
        let (ana, ben) = (try UserID(checking: "ana"), try UserID(checking: "ben"))
        let other = BareSocket(ben, in: gateway.hub)
        func ban() throws {
            gateway.settle()
            try gateway.hub.bans.publish(Sanction(.ban), for: RoomUser(ana, in: .lobby), .queued)
            gateway.settle()
        }
        if isBannedFirst { try ban() }
        let socket = BareSocket(ana, in: gateway.hub)
        if !isBannedFirst { try ban() }

        try gateway.device("van", .like)
        #expect(socket.heard.isEmpty && other.heard == [.like])
        #expect(gateway.backend.claims[.room(.lobby)] == [ben])
        let handle = try #require(socket.handle)
        let fix = Signal(.location(Position(lat: JSONNumber(1), lon: JSONNumber(2))), user: ana)
        let event = DoorEvent(address: DoorAddress(BareModule.id, "lobby"), name: "chat", payload: [], user: ana)
        let refusals = [
            #expect(throws: Refusal.self) { try handle.send(Signal(.like(), user: ana), .queued) },
            #expect(throws: Refusal.self) { try handle.send(fix, .queued) },
            #expect(throws: Refusal.self) { try handle.send(event, .queued) },
            #expect(throws: Refusal.self) { try handle.report(fix, lasting: nil, .queued) },
            #expect(throws: Refusal.self) {
                try handle.report(Signal(.presence(online: true), user: ana), lasting: nil, .queued)
            },
        ]
        #expect(refusals.allSatisfy { $0?.cause == .banned })
    }

    @Test("Turning it off needs a restart")
    func turningOff() throws {
        let file = try read("rooms:", replacing: read("bare: { secret: s }"))
        #expect(file.waitingForRestart == ["turning bare on or off"] && file.settings.all[0].module.isOn)
    }
}
