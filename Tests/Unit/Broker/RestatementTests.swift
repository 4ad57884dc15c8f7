import MQTT
import Signals
import Testing
import Text
import Time

@testable import BrokerProtocol

/// Devices that leave misleading messages on a model broker, and race with the leader that restates them.
@Suite struct RestatementTests {
    private final class World {
        let broker: ModelBroker
        private var gateways: [ModelGateway] = []

        init(seed: Int) { broker = ModelBroker(seed: seed, habits: .mosquitto) }

        func start() -> ModelGateway {
            let gateway = ModelGateway(broker: broker, scenario: Scenario())
            gateways.append(gateway)
            gateway.open(.lobby)
            return gateway
        }

        /// `interfere` is called between any two steps, so also while a restatement is on its way.
        func pass(_ time: Seconds, interfere: () -> Void = {}) {
            for _ in 0..<Int(time * 4) {
                broker.now += 0.25
                for gateway in gateways { gateway.tick() }
                let start = broker.now
                for delay in [0, 0.1, 0.2] {
                    broker.now = start + delay
                    interfere()
                    while gateways.count(where: { $0.exchange() }) > 0 {}
                }
                broker.now = start
            }
        }

        func say(_ payload: String, on path: String, retained: Bool = true, expiry: Int? = nil) {
            broker.publish(Publication("live/lobby/" + path, Bytes(payload), retained: retained, expiry: expiry))
        }
    }

    @Test("A gateway of any age shows what the devices last said", arguments: 1...60)
    func anyAge(seed: Int) {
        let world = World(seed: seed)
        var gateways = [world.start(), world.start()]
        world.pass(8)
        var (isOnline, pin) = (true, Optional(1))
        world.say("online", on: "presence/van")
        world.say("1,2", on: "location/van")
        func interfere() {
            guard world.broker.random.chance(0.3) else { return }
            let isRetained = world.broker.random.chance(0.5)
            switch world.broker.random.number(0...4) {
            case 0:
                isOnline = true
                world.say("online", on: "presence/van")
            case 1:
                (isOnline, pin) = (false, nil)
                world.say("offline", on: "presence/van", retained: isRetained)
            case 2: world.say("{broken", on: isRetained ? "presence/van" : "location/van")
            default:
                guard isOnline else { return }
                // So few places that the same payload often comes again.
                let lat = world.broker.random.number(1...2)
                pin = lat
                world.say("\(lat),2", on: "location/van", retained: isRetained)
            }
        }
        world.pass(Seconds(1 + seed % 12), interfere: interfere)
        gateways.append(world.start())
        world.pass(8)
        gateways.append(world.start())
        world.pass(2)

        for (age, gateway) in gateways.enumerated() {
            #expect(gateway.roster.isEmpty != isOnline, "gateway \(age)")
            #expect(gateway.pins.values.map(\.lat.digits) == (pin.map { ["\($0)"] } ?? []), "gateway \(age)")
        }
        let stored = world.broker.retained { $0.begins(with: "live/lobby/") }
        world.pass(6)
        #expect(world.broker.retained { $0.begins(with: "live/lobby/") } == stored)
    }

    @Test("What a device never retained is not retained for it")
    func unretained() {
        let world = World(seed: 1)
        let gateway = world.start()
        world.pass(8)
        world.say("offline", on: "presence/van")
        for payload in ["online", "offline", "online"] {
            world.say(payload, on: "presence/van", retained: false)
            world.say("1,2", on: "location/van", retained: false)
            world.pass(3)
        }
        #expect(gateway.roster.count == 1 && gateway.pins.count == 1)
        #expect(world.broker.retained { $0.contains(text: "/van") }.map(\.payload) == [Bytes("offline")])
    }

    @Test("What a tracker leaves behind is deleted when it expires, though the broker would keep it")
    func expired() {
        let world = World(seed: 1)
        let gateway = world.start()
        world.pass(8)
        world.say("online", on: "presence/van1", expiry: 3)
        world.say("1,2", on: "location/van1", expiry: 4)
        world.say(#"{"online":true,"ttl":3}"#, on: "presence/van2")
        world.say(#"{"lat":1,"lon":2,"ttl":2}"#, on: "location/van2")
        world.pass(1)
        #expect(gateway.roster.count == 2 && gateway.pins.count == 2)
        world.pass(8)
        #expect(world.broker.store.keys.filter { $0.contains(text: "/van") } == [])
    }
}
