import Crypto
import MQTT
import Rooms
import Signals
import Telemetry
import Text
import Time
import Webhooks

/// Sends events by the output rules. It outlasts a spell as the leader, so that what was queued then is still posted.
final class Outputs {
    private struct Output {
        /// Its place in the file, from 1, which is the order in which they send.
        let number: Int
        let rule: OutputRule
        var sender: WebhookSender?
    }

    /// Whether any rule asks for them.
    private(set) var wantsStats = false
    let said: RetainedTable<SaidRecord>
    let saidStats: RetainedTable<SaidStatsRecord>
    let outlines: RetainedTable<OutlineRecord>

    private let context: FleetContext
    private var all: [Output] = []
    /// A rule for every room is under nil.
    private var byRoom: [RoomName?: [Output]] = [:]

    init(_ context: FleetContext) {
        self.context = context
        said = context.hub.tables.table(of: SaidRecord.self)
        saidStats = context.hub.tables.table(of: SaidStatsRecord.self)
        outlines = context.hub.tables.table(of: OutlineRecord.self)
    }

    var isEmpty: Bool { all.isEmpty }
    var storedOutlines: OutputOutlines { OutputOutlines(outlines.walkKeys().compactMap { outlines[$0] }) }

    var senders: [WebhookSender] { all.compactMap(\.sender) }

    func wantsStats(of room: RoomName) -> Bool {
        wantsStats && outputs(for: room).contains { $0.rule.kinds.contains(.stats) }
    }

    func rules(for room: RoomName) -> [OutputRule] { outputs(for: room).map(\.rule) }

    /// `formerName` is for a user whom the room no longer knows.
    func send(
        _ event: OutputEvent, in room: RoomName, formerName: String? = nil,
        by isChosen: (OutputRule) -> Bool = { _ in true }
    ) {
        for output in outputs(for: room) where isChosen(output.rule) {
            let rule = output.rule
            let name = rule.template == nil ? nil : event.user.flatMap { self.name(of: $0, in: room) } ?? formerName
            let payload = rule.payload(of: event, in: room, name: name, settings: context.settings, now: context.wall)
            if let payload, rule.target != nil {
                output.sender?.send(payload, kind: event.kind.signal + " event")
                context.onPost(payload)
            }
            for message in rule.publications(of: event, in: room, payload: payload) {
                let client = context.client(of: rule.topic?.broker)
                let isState = message.isRetained && event.kind != .like && event.kind != .reaction
                if isState { client?.publishState(message) } else { client?.publish(message) }
            }
        }
    }

    /// A queue stays with its rule, or else goes to a new rule that posts the same type of content to the same URL.
    func apply(_ rules: [OutputRule]) {
        var unused = all.filter { $0.sender != nil }
        for old in unused { context.metrics.removeSeries(labelled: "output", "\(old.number)") }
        func takeSender(where fits: (OutputRule) -> Bool) -> WebhookSender? {
            unused.firstIndex { fits($0.rule) }.flatMap { unused.remove(at: $0).sender }
        }
        all = rules.enumerated().map { index, rule in
            Output(number: index + 1, rule: rule, sender: takeSender { $0 == rule })
        }
        for (index, output) in all.enumerated() {
            let rule = output.rule
            let kept =
                output.sender ?? takeSender { $0.target?.url == rule.target?.url && $0.contentType == rule.contentType }
            all[index].sender = sender(for: output, reusing: kept)
        }
        for old in unused { old.sender?.reportUnsent(while: "removing a rule") }
        byRoom = Dictionary(grouping: all, by: \.rule.room)
        wantsStats = rules.contains { $0.kinds.contains(.stats) }
    }

    private func sender(for output: Output, reusing kept: WebhookSender?) -> WebhookSender? {
        guard case .url(let target, let keys) = output.rule.destination, let loop = context.loop else { return nil }
        let name = "output \(output.number)"
        let compose = Self.composer(type: output.rule.contentType, keys: keys)
        let sender =
            kept
            ?? WebhookSender(
                to: target, called: name, of: "outputs", batches: false, loop: loop, log: context.log, compose: compose)
        sender.target = target
        sender.name = name
        sender.compose = compose
        sender.addMetrics(named: "output", label: "output", "\(output.number)", to: context.metrics)
        return sender
    }

    /// The headers are those of Standard Webhooks. Each attempt has its own time, so a receiver can refuse an old one.
    private static func composer(type: String, keys: [WebhookKey]) -> WebhookSender.Composer {
        { events, id in
            let body = Bytes(events.joined())
            let timestamp = Int(Clock.wall.seconds)
            // libcurl leaves out a header that has no value.
            let signature = keys.map { $0.signature(of: body, id: id, timestamp: timestamp) }.joined(separator: " ")
            let headers: KeyValuePairs = [
                "Content-Type": type, "webhook-id": id, "webhook-timestamp": "\(timestamp)",
                "webhook-signature": signature,
            ]
            return (headers, body)
        }
    }

    private func outputs(for room: RoomName) -> [Output] {
        guard let own = byRoom[room] else { return byRoom[nil] ?? [] }
        return byRoom[nil].map { (own + $0).sorted { $0.number < $1.number } } ?? own
    }

    func name(of user: UserID, in room: RoomName) -> String? {
        let state = context.state(of: room)
        return state?.member(user)?.name ?? state?.position(of: user)?.name
    }
}
