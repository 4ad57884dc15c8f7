import Mosquitto
import Signals
import Text

/// Runs the duties while this gateway leads, and keeps their subscriptions.
final class Duties {
    /// Subscription ids from here up are the duties', one for each filter.
    static let firstSubscription = 10

    private let context: NodeContext
    private let claims: ClaimLedger
    private let positions: PositionLedger
    private var duties: [any Duty] = []
    private var filters: [(text: String, duties: [any Duty])] = []
    /// Ids are not used again, so that what is still on its way for an old filter is not taken for a new one's.
    private var firstID = firstSubscription
    private var subscribedAt = -Seconds.infinity

    init(_ context: NodeContext, claims: ClaimLedger, positions: PositionLedger) {
        (self.context, self.claims, self.positions) = (context, claims, positions)
    }

    func start(keeping stats: RoomStats? = nil) {
        let settings = context.settings
        let inputs = settings.inputs.map {
            Input($0, context: context, stored: positions, adopting: claims.claims(heldBy: "~" + $0.name))
        }
        duties = inputs + [Outputs(context), stats ?? RoomStats(context)]
        if let homeAssistant = settings.homeAssistant { duties.append(HomeAssistant(homeAssistant, context: context)) }
        for duty in duties {
            for filter in duty.filters {
                if let known = filters.firstIndex(where: { $0.text.isExactly(filter) }) {
                    filters[known].duties.append(duty)
                } else {
                    filters.append((filter, [duty]))
                }
            }
        }
        subscribe()
    }

    /// The stats go on, so that no like is missed. An input that is gone takes its devices with it.
    func settingsChanged(from old: BridgeSettings) {
        let new = context.settings
        guard old.inputs != new.inputs || old.outputs != new.outputs || old.homeAssistant != new.homeAssistant else {
            return
        }
        let stats = duties.lazy.compactMap { $0 as? RoomStats }.first
        for rule in old.inputs where !new.inputs.contains(where: { $0.name == rule.name }) {
            for (room, presence) in claims.claims(heldBy: "~" + rule.name) {
                context.act(
                    .publish(.deletion(of: context.topics.signal(.presence, room, presence.user) + "/~" + rule.name)))
            }
        }
        stop()
        start(keeping: stats)
    }

    func stop() {
        if !filters.isEmpty { context.act(.unsubscribe(filters.map(\.text))) }
        (duties, filters, firstID) = ([], [], firstID + filters.count)
    }

    /// On a new listening connection, or to replay what a loss may have hidden. A replay that is itself too long for
    /// the broker causes a loss, so those are kept a minute apart.
    func resubscribe(isNewConnection: Bool) {
        if isNewConnection || context.now > subscribedAt + 60 { subscribe() }
    }

    func heard(_ message: Publication, on subscription: Int) {
        // Our own topics are never foreign, whatever a wildcard happens to match.
        guard filters.indices.contains(subscription - firstID), !message.topic.begins(with: context.topics.root + "/")
        else { return }
        let filter = filters[subscription - firstID]
        for duty in filter.duties { duty.heard(message, by: filter.text) }
    }

    func observe(_ signal: Signal, in room: RoomName) { for duty in duties { duty.observe(signal, in: room) } }

    func tick() { for duty in duties { duty.tick() } }

    /// We will not hear our own apps leave, and the next leader will not have heard it as a leader.
    func withdraw(leaving subjects: [Subject]) {
        for case .member(.room(let room), let user) in subjects
        where context.rooms.claimCount(of: user, in: .room(room)) == 1 {
            guard let member = context.rooms.member(user, of: .room(room)) else { continue }
            observe(member.leaving(at: context.wall), in: room)
        }
        for duty in duties { duty.withdraw() }
    }

    private func subscribe() {
        subscribedAt = context.now
        let subscriptions = filters.enumerated().map { Subscription($1.text, id: firstID + $0, mode: .withReplay) }
        if !subscriptions.isEmpty { context.act(.subscribe(subscriptions)) }
    }
}
