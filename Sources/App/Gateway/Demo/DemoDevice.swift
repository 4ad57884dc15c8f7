import Glibc
import JSON
import MQTT
import Mosquitto
import Net
import Time

/// A vehicle that circles Amsterdam, cheers now and then, and sometimes loses its connection so that its will fires.
final class DemoDevice {
    private static let kinds = ["Van", "Ferry", "Tram", "Bike"]
    private static let emoji = ["🎉", "👏", "🔥", "😂", "🚀", "⛵"]
    private static let reach = DemoPlace(east: 3060, north: 1443)
    private static let lateFixesInStep = 30

    private let user: String
    private let name: String
    private let topics: String
    private let broker: Broker
    private var done: ((_ failure: String?) -> Void)?
    private var connection: MQTTConnection?
    private var unacknowledged = 0
    private var isRetiring = false
    private var untoldPast: [JSONObject] = []
    private var angle: Double
    private let radius: Double
    private let pace = Double.random(in: 0.004...0.012) * (Bool.random() ? 1 : -1)
    private lazy var timer = Timer(broker.loop) { [unowned self] in connection == nil ? connect() : step() }

    init(
        number: Int, of count: Int, topics: String, tracks: Seconds, broker: Broker,
        done: @escaping (_ failure: String?) -> Void
    ) {
        let kind = Self.kinds[number % Self.kinds.count]
        user = "\(kind.lowercased())\(number + 1)"
        name = "\(kind) \(number + 1)"
        self.topics = topics
        self.broker = broker
        self.done = done
        // As the seeds of a sunflower, so that they start evenly apart.
        angle = Double(number) * 2.4
        // Those with a past start at the same place in a demo of any size.
        let hasPast = number < DemoPast.devices
        let peers = hasPast ? 0..<DemoPast.devices : DemoPast.devices..<count
        radius = ((Double(number - peers.lowerBound) + 0.5) / Double(peers.count)).squareRoot()
        if hasPast {
            untoldPast = DemoPast(number: number, home: place).fixes(before: broker.loop.wall, keptFor: tracks)
        }
        timer.start(after: Double(number) / 500)
    }

    func retire() {
        isRetiring = true
        if connection == nil { connect() } else if connection?.isConnected == true { step() }
    }

    private func connect() {
        let will = Publication.deletion(of: topic("presence"))
        connection = MQTTConnection(to: broker, clientID: "gangway-demo-\(getpid())-\(user)", will: will) {
            [unowned self] event in
            switch event {
            case .connected:
                if !isRetiring { publish("presence", ["online": true, "name": name], retained: true) }
                step()
            case .acknowledged(_, let refusal?): done.take()?("\(topics): \(refusal)")
            case .acknowledged:
                unacknowledged -= 1
                guard isRetiring, unacknowledged == 0 else { return }
                connection?.disconnect()
                done.take()?(nil)
            case .closed(let reason): done.take()?(reason)
            case .subscribed, .message: break
            }
        }
    }

    private func step() {
        guard !isRetiring else {
            timer.stop()
            for signal in ["location", "presence"] { send(.deletion(of: topic(signal))) }
            return
        }
        guard !untoldPast.isEmpty || Double.random(in: 0..<1) > 0.005 else {
            connection.take()?.abandon()
            unacknowledged = 0
            return timer.start(after: .random(in: 3...8))
        }
        timer.start(after: .random(in: 0.5...1.5))
        guard unacknowledged < 10 else { return }
        angle += pace
        // In metres a second, at about a step a second.
        let north = Self.reach.north * radius * pace * cos(angle)
        let east = -Self.reach.east * radius * pace * sin(angle)
        let motion: JSONObject = [
            "name": name, "speed": Int(hypot(north, east)), "heading": Int(atan2(east, north) * 180 / .pi + 360) % 360,
        ]
        publish("location", JSONObject(fields: place.fields.fields + motion.fields), retained: true)
        tellSomeOfThePast()
        if Double.random(in: 0..<1) < 0.35 { publish("like", ["name": name]) }
        if Double.random(in: 0..<1) < 0.15 { publish("reaction", ["emoji": Self.emoji.randomElement(), "name": name]) }
    }

    private var place: DemoPlace {
        DemoPlace(east: Self.reach.east * radius * cos(angle), north: Self.reach.north * radius * sin(angle))
    }

    /// The newest comes first, so that today's track is soon whole.
    private func tellSomeOfThePast() {
        for _ in 0..<Self.lateFixesInStep {
            guard let fix = untoldPast.popLast() else { return }
            publish("late", fix)
        }
    }

    private func topic(_ signal: String) -> String { "\(topics)/\(signal)/\(user)" }

    private func publish(_ signal: String, _ payload: JSONObject, retained: Bool = false) {
        // With an expiry, not even a demo that is killed leaves its pins for good.
        send(Publication(topic(signal), payload.encoded(), retained: retained, expiry: signal == "location" ? 60 : nil))
    }

    private func send(_ publication: Publication) {
        if (try? connection?.publish(publication)) != nil { unacknowledged += 1 }
    }
}
