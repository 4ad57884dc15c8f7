import Mosquitto
import Net

extension OtherBrokerSettings {
    /// Logs in and subscribes to the inputs' filters. It publishes nothing, since the topics there are not ours.
    package func check(filters: [String]) throws(NetProblem) -> [BrokerCheck.Finding] {
        let loop = EventLoop()
        let remote = try Broker(broker, loop: loop)
        var findings: [BrokerCheck.Finding] = []
        var connection: MQTTConnection?
        func record(_ subject: String, _ problem: String?, remark: String = "ok") {
            findings.append(
                BrokerCheck.Finding(subject: "\(broker.section): \(subject)", problem: problem, remark: remark))
            if findings.count > filters.count { loop.stop() }
        }
        func fail(_ reason: String) {
            record(findings.isEmpty ? "login" : "subscriptions", "cannot use the broker at \(remote.url): \(reason)")
            loop.stop()
        }
        let deadline = Timer(loop) { fail("no answer within 30 s") }
        deadline.start(after: 30)
        connection = connect(to: remote, payloadLimit: 0) { event in
            switch event {
            case .connected:
                record("login", nil)
                for filter in filters { connection?.subscribe(subscription(to: filter)) }
            case .subscribed(let filter, let refusal):
                record(filter, refusal.map { "the subscription was refused: \($0)" }, remark: "granted")
            case .closed(let reason): fail(reason)
            case .message, .acknowledged: break
            }
        }
        withExtendedLifetime(deadline) { loop.run() }
        connection.take()?.disconnect()
        return findings
    }
}
