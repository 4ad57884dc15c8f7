import Config
import Gateway
import MQTT
import Signals
import Testing
import Text
import Time

/// A leader on a broker that pauses or cuts its replays, with a URL that hears of every device that goes.
@Suite struct CutReplayTests {
    private final class World {
        static let fleet = 250

        let broker: ModelBroker
        private(set) var gateway: ModelKeeper?
        private(set) var posts: [String] = []

        /// A first leader has loaded all, and has told the URL.
        init() throws {
            broker = ModelBroker(seed: 1, habits: .emqx)
            broker.publish(Publication("live/lobby/totals", Bytes(#"{"likes":500}"#), retained: true))
            broker.publish(Publication("live/lobby/ban/troll", Bytes("ban"), retained: true))
            for van in 0..<Self.fleet {
                broker.publish(Publication("live/lobby/presence/van\(van)", Bytes("online"), retained: true))
            }
            try restart()
            pass(12)
        }

        var members: Int { gateway?.hub.census.members ?? 0 }
        var isComplete: Bool { gateway?.link.node.isRosterComplete == true }

        func restart() throws {
            let yaml = """
                rooms: { lobby: { totals: true } }
                outputs: [{ signals: offline, url: 'http://127.0.0.1:9/', payload: '{user}' }]
                """
            let file = try ConfigFile<Configuration>(Bytes(yaml), path: "bridge.yml", environment: [:])
            gateway?.link.disconnect()
            gateway = ModelKeeper(file.settings, broker: broker, vendor: ModelVendor()) { [unowned self] in
                posts.append($0)
            }
        }

        func pass(_ time: Seconds, checking check: () -> Void = {}) {
            for _ in 0..<Int(time * 4) {
                let start = broker.now + 0.25
                broker.now = start
                broker.fireDueWills()
                gateway?.tick()
                for delay in [0, 0.1, 0.2] {
                    broker.now = start + delay
                    while gateway?.exchange() == true {}
                    broker.continueReplays()
                }
                broker.now = start
                check()
            }
        }
    }

    @Test("A replay that pauses is waited for, and only whoever has truly gone is posted", arguments: [0.3, 1, 3])
    func pausing(pause: Seconds) throws {
        let world = try World()
        world.broker.habits.pause = (100, pause)
        world.broker.store["live/lobby/presence/van7"] = nil
        try world.restart()
        world.pass(pause > 1 ? 200 : 80) { if world.isComplete { #expect(world.members == World.fleet - 1) } }
        #expect(world.posts == ["van7"])
    }

    @Test("A replay that is cut is not called whole, and removes nobody", arguments: [true, false])
    func cutting(isFresh: Bool) throws {
        let world = try World()
        world.broker.habits.replayRate = 120
        if isFresh { try world.restart() }
        world.pass(90) { if world.isComplete || !isFresh { #expect(world.members == World.fleet) } }
        #expect(world.posts == [] && !world.isComplete)
    }

    @Test("What a replay leaves out without a sign is asked for before it is taken for gone", arguments: [true, false])
    func overlooking(isFresh: Bool) throws {
        let world = try World()
        world.broker.overlooks = { $0 == "live/lobby/presence/van7" }
        if isFresh { try world.restart() }
        world.pass(45)
        #expect(world.posts == [] && world.members == World.fleet && !world.isComplete)
    }

    @Test("Totals that a replay has left out are counted on, and a ban stays")
    func rows() throws {
        let world = try World()
        world.broker.overlooks = { $0 == "live/lobby/ban/troll" }
        world.pass(45)
        #expect(world.gateway?.records["lobby/ban/troll"] != nil)
        world.broker.overlooks = { $0 == "live/lobby/totals" }
        try world.restart()
        world.pass(12)
        world.broker.publish(Publication("live/lobby/like/ana", []))
        world.pass(4)
        #expect(world.gateway?.records["lobby/totals"]?.contains(#""likes":501"#) == true)
    }
}
