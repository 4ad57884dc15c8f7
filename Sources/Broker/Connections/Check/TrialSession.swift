import Crypto
import MQTT
import Mosquitto
import Net
import Time

/// A session that a check has a broker keep. Its id is new, so that it is neither the leader's nor a configured one.
struct TrialSession {
    /// If the check is interrupted, its session is gone after this many seconds.
    private static let briefExpiry = 60

    let broker: Broker
    let backlog: Seconds
    /// MQTT 3.1.1 promises to take only 23 letters and digits.
    private let clientID = "gangwaycheck" + randomBytes(5).hex

    init(on broker: Broker, backlog: Seconds) {
        self.broker = broker
        self.backlog = backlog
    }

    private var key: String { broker.settings.section + ".backlog" }
    private var wantedExpiry: Int { Int(backlog.rounded(.up)) }

    /// Asks for what the leader would.
    func begin() throws(NetProblem) -> TrialConnection {
        try TrialConnection(to: broker, terms: SessionTerms(clientID: clientID, expiry: wantedExpiry))
    }

    func resume(on node: Broker? = nil) throws(NetProblem) -> TrialConnection {
        try TrialConnection(to: node ?? broker, terms: SessionTerms(clientID: clientID, expiry: Self.briefExpiry))
    }

    /// Gives a finding only if it fails.
    func discard(on node: Broker? = nil) -> BrokerCheck.Finding? {
        do {
            try TrialConnection(to: node ?? broker, terms: SessionTerms(clientID: clientID, expiry: 0)).close()
            return nil
        } catch {
            return BrokerCheck.Finding(subject: "session", problem: "could not discard \(clientID): \(error)")
        }
    }

    var turnedOff: BrokerCheck.Finding {
        .remark("session", "none, since \(key) is 0, so what is sent while no gateway leads is missed")
    }

    static func brokenOff(by problem: NetProblem) -> BrokerCheck.Finding {
        .remark("session", "NOT proved, since the broker broke off the trial: \(problem)")
    }

    /// Whether it outlasted `first`, and for how long it would.
    func lifetime(first: TrialConnection, second: TrialConnection) -> BrokerCheck.Finding {
        guard second.isResumed else {
            return .remark(
                "session",
                "NOT kept, so what is sent while no gateway leads is missed. Let this login have lasting sessions")
        }
        guard broker.settings.version == .five else {
            return .remark("session", "kept, for as long as the broker chooses. MQTT 3.1.1 cannot ask for \(key)")
        }
        guard let granted = first.grantedExpiry, granted < wantedExpiry else {
            return .remark("session", "kept for \(wantedExpiry) s after its connection ends")
        }
        return .remark(
            "session",
            "kept for ONLY \(granted) s of the \(wantedExpiry) s in \(key), so a longer outage loses all that waits. "
                + "Raise the broker's limit on a session's expiry")
    }

    /// `held` is what one connection did not acknowledge, and `resent` what the next one got first.
    static func takeover(held: [MQTTMessage], resent: [MQTTMessage]) -> BrokerCheck.Finding {
        func isSame(_ one: MQTTMessage, _ other: MQTTMessage) -> Bool {
            one.content.topic == other.content.topic && one.content.payload == other.content.payload
        }
        guard held.allSatisfy({ message in resent.contains { isSame($0, message) } }) else {
            return .remark(
                "takeover",
                "what was not acknowledged is NOT sent again, so a leader's crash loses it. Mosquitto sends it again")
        }
        guard held.elementsEqual(resent.prefix(held.count), by: isSame) else {
            return .remark(
                "takeover",
                "NOT exact, so a new leader may repeat events or change their order. Mosquitto's is exact")
        }
        guard held.map(\.id) == resent.prefix(held.count).map(\.id) else {
            return .remark(
                "takeover",
                "packet ids are NOT kept, so a crash may repeat events under new ids. Have devices send an event_id")
        }
        return .remark(
            "takeover", "the next connection gets exactly what was not acknowledged, with the same packet ids")
    }
}
