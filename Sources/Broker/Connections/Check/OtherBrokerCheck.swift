import MQTT
import Mosquitto
import Net
import Time

/// Logs in to an entry of `brokers`, subscribes to the inputs' filters, and tries a session there. It publishes nothing,
/// since the topics there are not ours.
package struct OtherBrokerCheck {
    private typealias Finding = BrokerCheck.Finding

    /// For a retained or a live message to try a takeover with.
    private static let listening: Seconds = 1

    private let settings: OtherBrokerSettings
    private let subscriptions: [Subscription]
    private let session: TrialSession

    package init(settings: OtherBrokerSettings, filters: [String]) throws(NetProblem) {
        self.settings = settings
        session = TrialSession(on: try Broker(settings.broker, loop: EventLoop()), backlog: settings.backlog)
        subscriptions = filters.map { filter in
            var subscription = Subscription(filter, mode: .withReplay)
            subscription.qos = settings.qos
            return subscription
        }
    }

    package func run() -> [BrokerCheck.Finding] {
        let first: TrialConnection
        do { first = try session.begin() } catch { return [failedLogin(because: error)] }
        var findings = [Finding(subject: "login", problem: nil)]
        guard !first.isResumed else {
            // The id was new, so the broker goes by the login, and this is the leader's session.
            first.close()
            return findings + [Self.oneSessionForEachLogin]
        }
        do {
            for subscription in subscriptions { findings.append(try subscribe(to: subscription, on: first)) }
            if !subscriptions.isEmpty { findings += trySession(after: first) }
        } catch {
            findings.append(Finding(subject: "subscriptions", problem: cannotUse(because: error)))
        }
        first.close()
        if session.backlog > 0, let failure = session.discard() { findings.append(failure) }
        return findings
    }

    private static var oneSessionForEachLogin: Finding {
        .remark(
            "session",
            "kept, but one for each login, so the check has left it alone and tried no more. A leader that was "
                + "connected must connect again. To check this broker, use another login")
    }

    private func cannotUse(because problem: NetProblem) -> String {
        "cannot use the broker at \(session.broker.url): \(problem)"
    }

    private func failedLogin(because problem: NetProblem) -> Finding {
        var text = cannotUse(because: problem)
        if settings.clientID != nil {
            text += ". The check never uses your client_id, which would throw the leader off, so a broker that takes "
            text += "only that id cannot be checked"
        }
        return Finding(subject: "login", problem: text)
    }

    private func subscribe(to subscription: Subscription, on connection: TrialConnection) throws(NetProblem) -> Finding
    {
        guard let refusal = try connection.subscribe(subscription) else {
            return .remark(subscription.filter, "granted")
        }
        return Finding(subject: subscription.filter, problem: "the subscription was refused: \(refusal)")
    }

    private func trySession(after first: TrialConnection) -> [Finding] {
        guard session.backlog > 0 else { return [session.turnedOff] }
        first.close()
        do {
            let second = try session.resume()
            defer { second.close() }
            let lifetime = session.lifetime(first: first, second: second)
            guard second.isResumed else { return [lifetime] }
            let untried = Finding.remark(
                "QoS 0 and queue", "not tried, since the check publishes nothing here. Ask the broker's operator")
            return [lifetime, try tryTakeover(from: second), untried]
        } catch {
            return [TrialSession.brokenOff(by: error)]
        }
    }

    private func tryTakeover(from first: TrialConnection) throws(NetProblem) -> Finding {
        guard settings.qos > 0 else {
            return .remark(
                "takeover",
                "nothing is sent again at QoS 0, so a leader's crash MAY lose messages. Set \(settings.broker.section).qos "
                    + "to 1 if the broker allows it")
        }
        subscriptions.forEach(first.subscribeAgain)
        let held = first.hold(within: Self.listening)
        guard !held.isEmpty else {
            return .remark(
                "takeover", "not tried, since no message came at QoS 1. Check again while devices are sending")
        }
        let second = try session.resume()
        defer { second.close() }
        return TrialSession.takeover(held: held, resent: second.readNumbered(held.count))
    }
}
