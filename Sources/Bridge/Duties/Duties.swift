import MQTT
import Signals
import Text
import Time

/// Runs the duties while this gateway leads, and keeps their subscriptions.
final class Duties {
    private struct Filter {
        let text: String
        let id: Int
        var duties: [any Duty]
    }

    /// Subscription ids from here up are the duties', one for each filter.
    static let firstSubscription = 10

    private let context: NodeContext
    private let claims: ClaimLedger
    private let positions: PositionLedger
    private var duties: [any Duty] = []
    private var filters: [Filter] = []
    /// Ids are not used again, so that what is still on its way for an old filter is not taken for a new one's.
    private var nextID = firstSubscription
    private var subscribedAt = -Seconds.infinity

    init(_ context: NodeContext, claims: ClaimLedger, positions: PositionLedger) {
        (self.context, self.claims, self.positions) = (context, claims, positions)
    }

    func start() {
        assign(keeping: [])
        subscribe()
    }

    /// A duty whose settings are the same goes on, with its memory and its subscriptions. An input that is gone takes
    /// its devices with it.
    func settingsChanged(from old: BridgeSettings) {
        let new = context.settings
        for rule in old.inputs where !new.inputs.contains(where: { $0.name == rule.name }) {
            for (room, presence) in claims.claims(heldBy: rule.holder) {
                context.act(.publish(.deletion(of: context.topics.claim(by: rule, room, presence.user))))
            }
        }
        let kept = duties.filter {
            !($0 is Outputs && old.outputs != new.outputs
                || $0 is HomeAssistant && old.homeAssistant != new.homeAssistant)
        }
        assign(keeping: kept)
        // A new duty needs the replay, even of a filter that another has already.
        subscribe(to: filters.filter { $0.duties.contains { duty in !kept.contains { $0 === duty } } })
    }

    func stop() { replaceDuties(with: []) }

    /// On a new listening connection, or to replay what a loss may have hidden. A replay that is itself too long for
    /// the broker causes a loss, so those are kept a minute apart.
    func resubscribe(isNewConnection: Bool) {
        if isNewConnection || context.now > subscribedAt + 60 { subscribe() }
    }

    func heard(_ message: Publication, on subscription: Int) {
        // Our own topics are never foreign, whatever a wildcard happens to match.
        guard let filter = filters.first(where: { $0.id == subscription }),
            !message.topic.begins(with: context.topics.root + "/")
        else { return }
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

    /// Makes the duties that the settings call for, but for those among `kept`.
    private func assign(keeping kept: [any Duty]) {
        func existing<Kind: Duty>(_: Kind.Type) -> Kind? { kept.lazy.compactMap { $0 as? Kind }.first }
        var idle = kept.compactMap { $0 as? Input }
        var wanted: [any Duty] = context.settings.inputs.map { rule -> Input in
            if let index = idle.firstIndex(where: { $0.rule == rule }) { return idle.remove(at: index) }
            return Input(rule, context: context, stored: positions, adopting: claims.claims(heldBy: rule.holder))
        }
        wanted.append(existing(Outputs.self) ?? Outputs(context))
        wanted.append(existing(RoomStats.self) ?? RoomStats(context))
        if let settings = context.settings.homeAssistant {
            wanted.append(existing(HomeAssistant.self) ?? HomeAssistant(settings, context: context))
        }
        replaceDuties(with: wanted)
    }

    /// A filter that is still needed keeps its id, so what is on its way is heard.
    private func replaceDuties(with wanted: [any Duty]) {
        var unused = filters
        (duties, filters) = (wanted, [])
        for duty in duties {
            for text in duty.filters {
                if let known = filters.firstIndex(where: { $0.text.isExactly(text) }) {
                    filters[known].duties.append(duty)
                } else if let earlier = unused.firstIndex(where: { $0.text.isExactly(text) }) {
                    filters.append(Filter(text: text, id: unused.remove(at: earlier).id, duties: [duty]))
                } else {
                    filters.append(Filter(text: text, id: nextID, duties: [duty]))
                    nextID += 1
                }
            }
        }
        if !unused.isEmpty { context.act(.unsubscribe(unused.map(\.text))) }
    }

    private func subscribe() {
        subscribedAt = context.now
        subscribe(to: filters)
    }

    private func subscribe(to filters: [Filter]) {
        if !filters.isEmpty {
            context.act(.subscribe(filters.map { Subscription($0.text, id: $0.id, mode: .withReplay) }))
        }
    }
}
