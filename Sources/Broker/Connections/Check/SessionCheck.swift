import MQTT
import Mosquitto
import Net
import Text
import Time

/// Finds out what our own broker keeps while no gateway leads. A gateway works with any answer, so none is a problem.
struct SessionCheck {
    /// Mosquitto's default queue holds 1,000.
    private static let flood = 1100
    /// ejabberd destroys a session that moves to another node within a second of its last connection's start.
    private static let settling: Seconds = 1.2

    let session: TrialSession
    /// Nobody else uses it.
    let topic: String
    /// Returns once the broker has acknowledged those at QoS 1.
    let publish: ([Publication]) throws(NetProblem) -> Void

    func run() -> [BrokerCheck.Finding] {
        guard session.backlog > 0 else { return [session.turnedOff] }
        var findings: [BrokerCheck.Finding] = []
        do {
            try tryAll(into: &findings)
        } catch {
            findings.append(TrialSession.brokenOff(by: error))
        }
        if let failure = session.discard() { findings.append(failure) }
        return findings
    }

    private func tryAll(into findings: inout [BrokerCheck.Finding]) throws(NetProblem) {
        let first = try session.begin()
        if let refusal = try first.subscribe(Subscription(topic, mode: .liveOnly)) { throw NetProblem(refusal) }
        first.close()
        let second = try session.resume()
        findings.append(session.lifetime(first: first, second: second))
        guard second.isResumed else { return }
        findings.append(try tryTakeover(from: second))
        findings.append(try tryQoS0())
        findings.append(try tryQueue())
        if session.broker.settings.nodes.count > 1 { findings += try tryNextNode() }
    }

    private func message(_ text: String, qos: Int = 1) -> Publication {
        var message = Publication(topic, Bytes(text))
        message.qos = qos
        return message
    }

    /// The first connection stays open, as a frozen leader's would.
    private func tryTakeover(from first: TrialConnection) throws(NetProblem) -> BrokerCheck.Finding {
        try publish([message("dealt with")])
        guard !first.read(1).isEmpty else { throw NetProblem("a resumed session had lost its subscription") }
        first.confirm()
        let unfinished = (1...3).map { message("unfinished \($0)") }
        try publish(unfinished)
        let held = first.hold()
        guard !held.isEmpty else { throw NetProblem("it sent the session nothing") }
        let second = try session.resume()
        let resent = second.readNumbered(unfinished.count)
        second.confirm()
        first.close()
        second.close()
        return TrialSession.takeover(held: held, resent: resent)
    }

    private func tryQoS0() throws(NetProblem) -> BrokerCheck.Finding {
        let unconfirmed = message("QoS 0", qos: 0)
        try publish([unconfirmed, message("QoS 1")])
        let connection = try session.resume()
        var kept = connection.read(1)
        // A broker need not keep the order between two QoS levels.
        kept += connection.read(2 - kept.count, patience: 0.5)
        connection.confirm()
        connection.close()
        guard let copy = kept.first(where: { $0.content.payload == unconfirmed.payload }) else {
            return .remark(
                "QoS 0",
                "NOT kept while no gateway leads. Publish at QoS 1, or set Mosquitto's upgrade_outgoing_qos to true")
        }
        guard copy.id > 0 else {
            return .remark(
                "QoS 0",
                "kept, but NOT sent again after a crash. On Mosquitto, replace queue_qos0_messages, which also holds back "
                    + "QoS 1 messages of a long queue, with upgrade_outgoing_qos")
        }
        return .remark("QoS 0", "kept too")
    }

    private func tryQueue() throws(NetProblem) -> BrokerCheck.Finding {
        try publish((1...Self.flood).map { message("\($0)") })
        let connection = try session.resume()
        let kept = connection.readNumbered(Self.flood).count
        connection.confirm()
        connection.close()
        guard kept >= Self.flood else {
            return .remark(
                "queue",
                "kept ONLY \(kept) of \(Self.flood) messages, and the rest are lost unseen. "
                    + "Raise its limit, which is max_queued_messages in Mosquitto")
        }
        return .remark("queue", "kept all of \(Self.flood) messages, which is more than Mosquitto's default")
    }

    private func tryNextNode() throws(NetProblem) -> [BrokerCheck.Finding] {
        let node = try session.broker.node(after: 1)
        let here = try session.resume()
        _ = try here.subscribe(Subscription(topic, mode: .liveOnly))
        here.pause(for: Self.settling)
        here.close()
        try publish([message("moved")])
        guard let there = try? session.resume(on: node) else {
            return [.remark("next node", "NOT proved, since \(node.url) took no connection")]
        }
        let hasFollowed = there.isResumed && there.read(1).map(\.content.payload) == [Bytes("moved")]
        there.pause(for: Self.settling)
        there.close()
        let remark =
            hasFollowed
            ? "the session follows the leader to \(node.url)"
            : "the session does NOT follow the leader to \(node.url), so a new leader there misses what waited. "
                + "List the nodes in the same order for every gateway"
        return [.remark("next node", remark)] + [session.discard(on: node)].compactMap { $0 }
    }
}
