import Config
import Gateway
import JSON
import MQTT
import Signals
import Testing
import Text
import Time

/// A van's day with dead spots, whose fixes from those come later, in any order, while the lead changes hands.
private final class LateDay {
    private static let stopCount = 12
    /// Ten on the road to each stop, and five at it.
    private static let fixesForStop = 15

    private let broker: ModelBroker
    private let configuration: Configuration
    private let start: Timestamp
    private let topic: String
    private var random: SeededGenerator
    private var gateways: [ModelKeeper] = []
    private(set) var events: [String: JSONValue] = [:]

    init(seed: Int) throws {
        let zones = (0..<Self.stopCount / 2).map { "stop\($0): { lat: \($0 + 1), lon: 5, radius: 100 }" }
        let yaml = """
            rooms: { vans: { zones: { \(zones.joined(separator: ", ")) } } }
            inputs: [{ topic: 'tracker/{user}', room: vans, signal: location }]
            outputs: [{ signals: [location, late, zone], topic: out }]
            """
        configuration = try ConfigFile<Configuration>(Bytes(yaml), path: "bridge.yml", environment: [:]).settings
        broker = ModelBroker(seed: seed, habits: .mosquitto)
        random = SeededGenerator(seed: seed)
        topic = seed % 2 == 0 ? "live/vans/location/van" : "tracker/van"
        gateways = [0, 1].map { [broker, configuration] _ in
            ModelKeeper(configuration, broker: broker, vendor: ModelVendor()) { _ in }
        }
        start = Timestamp(milliseconds: gateways[0].hub.scheduler.wall.milliseconds / 1000 * 1000 - 86_400_000)
        broker.onPublish = { [unowned self] message in
            guard message.topic == "out", let event = try? JSONValue(parsing: message.payload) else { return }
            events[(event["signal"]?.string ?? "") + (event["event_id"]?.string ?? "")] = event
        }
    }

    var fixCount: Int { Self.stopCount * Self.fixesForStop + 1 }
    var stops: [String] { (0..<Self.stopCount).map { "stop\($0 % 6)" }.sorted() }

    func run() {
        while !gateways.contains(where: { $0.isLeading && $0.isSound }) { advance(0.25) }
        advance(2)
        var buffered: [Int] = []
        var deadUntil = 0
        for number in 0..<fixCount {
            if number > deadUntil, random.chance(0.04) { deadUntil = min(number + random.number(5...50), fixCount - 1) }
            if number < deadUntil { buffered.append(number) } else { send([number]) }
        }
        advance(1)
        var rest = buffered.shuffled(using: &random)[...]
        while !rest.isEmpty {
            let batch = rest.prefix(random.number(1...40))
            rest.removeFirst(batch.count)
            send(Array(batch))
            advance(random.pick([0.25, 0.25, 1, 4]))
            if random.chance(0.2) { replaceLeader() }
        }
        advance(60)
    }

    /// Each zone is visited twice.
    private func send(_ numbers: [Int]) {
        let records = numbers.map { number -> String in
            let (stop, step) = number.quotientAndRemainder(dividingBy: Self.fixesForStop)
            let lat = Double(stop % 6 + 1) - Double(max(10 - step, 0)) / 20
            return #"{"lat":\#(lat),"lon":5,"time":\#(start.milliseconds + number * 200_000)}"#
        }
        let payload = records.count == 1 ? records[0] : "[" + records.joined(separator: ",") + "]"
        broker.publish(Publication(topic, Bytes(payload), retained: true))
        while gateways.count(where: { $0.exchange() }) > 0 {}
    }

    private func replaceLeader() {
        guard let index = gateways.firstIndex(where: \.isLeading) else { return }
        gateways[index].link.disconnect()
        gateways[index] = ModelKeeper(configuration, broker: broker, vendor: ModelVendor()) { _ in }
    }

    private func advance(_ time: Seconds) {
        for _ in 0..<Int(time * 4) {
            broker.now += 0.25
            broker.fireDueWills()
            for gateway in gateways { gateway.tick() }
            while gateways.count(where: { $0.exchange() }) > 0 {}
            broker.continueReplays()
        }
    }
}

@Test("However a day's fixes are delayed and shuffled, none is lost and each visit is told of once", arguments: 0..<12)
func everyFixAndVisitCounts(seed: Int) throws {
    let day = try LateDay(seed: seed)
    day.run()
    let events = day.events.values
    #expect(
        Set(events.filter { $0["signal"] != "zone".json && $0["lat"] != nil }.map { $0["time"]?.string }).count
            == day.fixCount)
    for isInside in [true, false] {
        #expect(
            events.filter { $0["inside"] == .bool(isInside) }.compactMap { $0["zone"]?.string }.sorted() == day.stops)
    }
}
