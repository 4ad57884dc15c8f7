import Config
import Gateway
import MQTT
import Net
import Text
import Time

/// Whole gateways on the model broker, and a backend that answers as a test tells it to.
final class PostWorld {
    struct Request {
        let url: String
        let id: String
        let body: String
        let time: Seconds
        let status: Int
    }

    let broker: ModelBroker
    let vendor = ModelVendor()
    var answer: (_ body: String) -> HTTPResponse = { _ in HTTPResponse(status: 200) }
    private(set) var gateways: [ModelKeeper] = []
    private(set) var requests: [Request] = []
    private(set) var errors: [String] = []
    private var configuration: Configuration
    private var likeCount = 0

    init(_ outputs: String, gateways count: Int = 1, seed: Int = 1) throws {
        broker = ModelBroker(seed: seed, habits: .mosquitto)
        configuration = try Self.configuration(outputs)
        broker.onPublish = { [unowned self] in if $0.topic == "live/_errors" { errors.append($0.payload.text ?? "") } }
        gateways = (0..<count).map { _ in newGateway() }
        awaitLeader()
    }

    var leader: ModelKeeper? { gateways.first(where: \.isLeading) }
    var delivered: [String] { requests.filter { $0.status == 200 }.map(\.body) }
    var rows: [Publication] { broker.retained { $0.begins(with: "live/_gateways/_tables/posts/") } }

    /// An output of likes, whose body is the user and the emoji.
    static func likes(to path: String = "a", _ keys: String = "") -> String {
        "{ signals: like, url: 'http://127.0.0.1:9/\(path)', payload: '\"{user}{emoji}\"', \(keys) }"
    }

    func answerAll(with status: Int) { answer = { _ in HTTPResponse(status: status) } }

    func count(_ outcome: String) -> Int {
        let lines = leader?.metrics.exposition.fields(separatedBy: "\n") ?? []
        return lines.filter { $0.contains(text: "outcome=\"\(outcome)\"") && $0.begins(with: "gangway_output_") }
            .reduce(0) { $0 + (Int($1.cut(at: " ")?.after ?? "") ?? 0) }
    }

    func like(_ users: String..., emoji: String = "") {
        for user in users {
            likeCount += 1
            let field = emoji.isEmpty ? "" : #","emoji":"\#(emoji)""#
            broker.publish(Publication("live/lobby/like/\(user)", Bytes(#"{"event_id":"e\#(likeCount)"\#(field)}"#)))
        }
    }

    /// Only the gateways that start from now on have it.
    func editFile(_ outputs: String) throws { configuration = try Self.configuration(outputs) }

    func reload(_ outputs: String) throws {
        try editFile(outputs)
        for gateway in gateways { gateway.reload(configuration) }
    }

    func killLeader() {
        guard let index = gateways.firstIndex(where: \.isLeading) else { return }
        gateways[index].link.disconnect()
        gateways[index] = newGateway()
        awaitLeader()
    }

    func pass(_ time: Seconds, step: Seconds = 0.25) {
        for _ in 0..<Int(time / step) {
            let start = broker.now + step
            broker.now = start
            broker.fireDueWills()
            for gateway in gateways { gateway.tick() }
            for delay in [0, 0.1, 0.2] {
                broker.now = start + delay
                while gateways.count(where: { $0.exchange() }) > 0 {}
            }
            broker.now = start
        }
    }

    private func awaitLeader() {
        for _ in 0..<200 where leader == nil { pass(0.25) }
        pass(1)
    }

    private static func configuration(_ outputs: String) throws -> Configuration {
        let yaml = "brokers: { acme: { url: 'mqtt://127.0.0.1:9' } }\noutputs: [\(outputs)]"
        return try ConfigFile<Configuration>(Bytes(yaml), path: "bridge.yml", environment: [:]).settings
    }

    private func newGateway() -> ModelKeeper {
        let gateway = ModelKeeper(configuration, broker: broker, vendor: vendor) { _ in }
        gateway.backend = { [unowned self] post in
            let body = post.body.text ?? ""
            let response = answer(body)
            let id = post.headers.first { $0.key == "webhook-id" }?.value ?? ""
            requests.append(Request(url: post.url, id: id, body: body, time: broker.now, status: response.status))
            return response
        }
        return gateway
    }
}
