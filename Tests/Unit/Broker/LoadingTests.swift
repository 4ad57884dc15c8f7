import MQTT
import Testing
import Text
import Time

@testable import BrokerProtocol

/// Gateways that load from a model broker on which nothing else happens.
@Suite struct LoadingTests {
    private final class World {
        let broker: ModelBroker
        var gateways: [ModelGateway] = []

        init(_ habits: Habits, devices: Int, qos: Int = 1) {
            broker = ModelBroker(seed: 1, habits: habits)
            for device in 0..<devices {
                var claim = Publication("live/lobby/presence/van\(device)", Bytes("online"), retained: true)
                claim.qos = qos
                broker.publish(claim)
            }
        }

        func start() -> ModelGateway {
            let gateway = ModelGateway(broker: broker, scenario: Scenario(habits: broker.habits))
            gateways.append(gateway)
            pass(1)
            return gateway
        }

        func startThird() -> ModelGateway {
            for _ in 0..<2 { _ = start() }
            defer { pass(10) }
            return start()
        }

        func pass(_ time: Seconds, checking check: () -> Void = {}) {
            for _ in 0..<Int(time * 4) {
                broker.now += 0.25
                for gateway in gateways { gateway.tick() }
                let start = broker.now
                for delay in [0, 0.1, 0.2] {
                    broker.now = start + delay
                    while gateways.count(where: { $0.exchange() }) > 0 { check() }
                    broker.continueReplays()
                }
                broker.now = start
            }
        }
    }

    @Test(
        "No roster is called complete before it is", arguments: [Habits.mosquitto, .ejabberd, .hiveMQ, .emqx, .flashMQ])
    func whole(habits: Habits) {
        let world = World(habits, devices: 300)
        let gateway = world.start()
        world.pass(30) { if gateway.link.node.isRosterComplete { #expect(gateway.hub.census.members == 300) } }
        #expect(gateway.link.node.isRosterComplete)
    }

    @Test("A broker's limit on a replay is found, and a roster just under it is whole", arguments: [98, 100, 101, 400])
    func limited(devices: Int) {
        var habits = Habits.ejabberd
        habits.replayLimit = 100
        let world = World(habits, devices: devices)
        let gateway = world.start()
        world.pass(8)
        #expect(gateway.hub.standing.isReady)
        #expect(gateway.link.node.isRosterComplete == (devices < 100))
    }

    @Test("A large replay at QoS 0 is believed only when a second pass brings the same")
    func unnumbered() {
        func verdict(afterPassesOf counts: Int..., expiry: Int? = nil, heardLive: [String] = []) -> LoadProof.Verdict {
            var proof = LoadProof(trustsNumbers: true, onePassProvesFewerThan: 1000)
            for count in counts {
                proof.startPass()
                for device in 0..<count {
                    proof.replayed(MQTTMessage(Publication("\(device)", [], expiry: expiry), id: 0, subscription: nil))
                }
            }
            return proof.verdict(heardLive: Set(heardLive.map(\.hashValue)), longestReplay: .max)
        }
        #expect(verdict(afterPassesOf: 2000) == .doubtful)
        #expect(verdict(afterPassesOf: 2000, 2000) == .whole)
        #expect(verdict(afterPassesOf: 2000, 2001) == .doubtful)
        #expect(verdict(afterPassesOf: 2000, 1999) == .doubtful)
        #expect(verdict(afterPassesOf: 2000, 1999, heardLive: ["1999"]) == .whole)
        #expect(verdict(afterPassesOf: 2000, 1999, expiry: 5) == .whole)
    }

    @Test("A third gateway holds a room only from its first use until a while after its last")
    func onDemand() {
        let world = World(.mosquitto, devices: 20)
        let third = world.startThird()
        #expect(third.hub.standing == .following && third.hub.census.members == 0)
        third.open(.lobby)
        world.pass(2)
        #expect(third.roster.count == 20)
        third.close(.lobby)
        world.pass(9)
        #expect(third.hub.census.members == 20)
        world.pass(2)
        #expect(third.hub.census.members == 0 && third.link.listener?.filters.count == 4)
    }

    @Test("Loading again neither ends nor undoes what was never retained, and starts no ttl afresh")
    func routine() {
        let world = World(.ejabberd, devices: 0)
        let gateway = world.start()
        gateway.open(.lobby)
        world.pass(8)
        world.broker.publish(Publication("live/lobby/location/van", Bytes("1,1"), retained: true))
        world.broker.publish(Publication("live/lobby/location/van", Bytes("2,2")))
        world.broker.publish(Publication("live/lobby/presence/van", Bytes("online")))
        let brief = Bytes(#"{"online":true,"ttl":50}"#)
        world.broker.publish(Publication("live/lobby/presence/brief", brief, retained: true))
        world.pass(45)
        #expect(gateway.roster.count == 2)
        world.pass(100)
        #expect(gateway.roster.map(\.user.text) == ["van"])
        #expect(gateway.pins.values.map(\.text) == ["2,2"])
    }

    @Test("Packet ids count what was skipped, across their wrap")
    func sequence() {
        var sequence = PacketSequence()
        #expect(
            [1, 2, 5, 65_535, 1, 65_534, 2].map { sequence.missed(before: $0) } == [0, 0, 2, 65_529, 0, 65_532, 2])
        #expect(sequence.needsFreshConnection)
    }
}
