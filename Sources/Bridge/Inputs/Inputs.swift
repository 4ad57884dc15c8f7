import Mosquitto
import Signals
import Text

/// Runs the input rules while this gateway leads.
final class Inputs {
    /// Subscription ids from here up are the inputs', one for each filter.
    static let firstSubscription = 10

    private let context: NodeContext
    private let claims: ClaimLedger
    private let positions: PositionLedger
    private var inputs: [Input] = []
    private var filters: [String] = []
    private var isRunning = false
    private var subscribedAt = -Seconds.infinity

    init(_ context: NodeContext, claims: ClaimLedger, positions: PositionLedger) {
        (self.context, self.claims, self.positions) = (context, claims, positions)
    }

    func start() {
        isRunning = true
        inputs = context.settings.inputs.map { Input($0, context: context, stored: positions) }
        for input in inputs {
            for (room, presence) in claims.claims(heldBy: "~" + input.rule.name) {
                input.claims.adopt(presence, in: room)
            }
        }
        // Parents first, so that a hub is known to be down before its devices are replayed.
        let wanted = inputs.compactMap(\.rule.parent) + inputs.flatMap { $0.rule.topics.map(\.filter) }
        filters = wanted.reduce(into: []) { if !$0.contains($1) { $0.append($1) } }
        subscribe()
    }

    func stop() {
        if !filters.isEmpty { context.act(.unsubscribe(filters)) }
        (isRunning, inputs, filters) = (false, [], [])
    }

    /// On a new listening connection, or to replay what a loss may have hidden. A replay that is itself too long for
    /// the broker causes a loss, so those are kept a minute apart.
    func resubscribe(isNewConnection: Bool) {
        if isRunning && (isNewConnection || context.now > subscribedAt + 60) { subscribe() }
    }

    func heard(_ message: Publication, on subscription: Int) {
        let index = subscription - Self.firstSubscription
        // Our own topics are never foreign, whatever a wildcard happens to match.
        guard filters.indices.contains(index), !message.topic.begins(with: context.topics.root + "/") else { return }
        for input in inputs {
            do {
                // Overlapping filters each bring a copy, and a rule takes just one.
                if let parent = input.rule.parent, parent.isExactly(message.topic) {
                    if parent == filters[index] { try input.heardParent(message.payload, isReplay: message.isRetained) }
                } else if input.rule.pattern(matching: message.topic)?.filter == filters[index] {
                    try input.heard(message, isReplay: message.isRetained)
                }
            } catch {
                context.act(.notice(.refused(topic: message.topic, error)))
            }
        }
    }

    func tick() { for input in inputs { input.tick() } }

    private func subscribe() {
        subscribedAt = context.now
        let subscriptions = filters.enumerated().map {
            Subscription($1, id: Self.firstSubscription + $0, mode: .withReplay)
        }
        if !subscriptions.isEmpty { context.act(.subscribe(subscriptions)) }
    }
}
