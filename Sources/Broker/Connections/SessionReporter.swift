import BrokerProtocol
import Telemetry

/// Turns what happens to a kept session into log lines and counts.
final class SessionReporter {
    private let broker: String
    private let key: String
    private let log: Log
    private let lostSessions: Counter
    private let lostMessages: Counter
    private var lastComplaint: String?

    /// `name` is that of an entry of `brokers`, or nil for our own.
    init(of name: String?, log: Log, metrics: Metrics) {
        broker = name.map { "the broker '\($0)'" } ?? "the broker"
        key = (name.map { "brokers.\($0)" } ?? "mqtt") + ".backlog"
        self.log = log
        let prefix = name == nil ? "" : "broker_"
        let labels: Metrics.Labels = name.map { ["broker": $0] } ?? [:]
        lostSessions = metrics.counter(
            prefix + "sessions_lost", "Times that the broker had not kept what was sent while nobody led.", labels)
        lostMessages = metrics.counter(
            prefix + "session_messages_lost", "Messages that the broker dropped from the kept session.", labels)
    }

    func report(_ notice: SessionNotice) {
        switch notice {
        case .missing:
            lostSessions.add()
            log.warning(
                "\(broker) has not kept our session, so whatever was sent while no gateway led is lost. "
                    + "Give it persistence, or raise \(key)")
        case .wentBack:
            lostSessions.add()
            log.warning(
                "\(broker) has returned to an old save, so our session starts afresh and what it held is lost")
        case .dropped(let count):
            lostMessages.add(count)
            log.warning(
                "\(broker) dropped \(count) messages from our session, since they expired or its queue was full. "
                    + "Raise max_queued_messages in mosquitto.conf")
        case .expiresSooner(let seconds):
            complain("\(broker) keeps our session for only \(seconds) s, which is less than \(key)")
        case .refused(let filter, let reason):
            log.error("\(broker) refused a subscription to \(filter): \(reason). Let the gateway's user read it")
        case .unreachable(let reason):
            complain("no connection for the session that \(broker) keeps: \(reason). Check max_connections")
        }
    }

    private func complain(_ complaint: String) {
        if complaint != lastComplaint { log.warning(complaint) }
        lastComplaint = complaint
    }
}
