import Net
import Posts
import Rooms
import Signals
import Text
import Time

/// What every gateway keeps for the app's backends: the receivers, and the tables of what they have been told. The
/// leader's `ChangeTask` and `WebhookTask` tell them.
final class Webhooks: RoomObserver {
    /// The record by which any gateway tells the leader of a cache miss.
    static var missRecordKind: DoorRecordKind { DoorRecordKind(missFolder) { _ in nil } }
    static let missFolder = "miss"

    let context: PusherContext
    let said: RetainedTable<WebhookSaidRecord>
    /// Only while this gateway leads.
    var changeTask: ChangeTask?
    private let interests: RetainedTable<WebhookInterestRecord>
    private let office: PostOffice
    private var receivers: [(settings: WebhookSettings, queue: PostReceiver)] = []
    /// What began after the rooms had loaded and before anybody led, which is news even to a new receiver.
    private var earlyArrivals: Set<WebhookMatter> = []
    private var missesHere = RecentMisses()
    private lazy var forgetting = Timer(context.loop) { [unowned self] in forgetMisses() }

    /// It is needed even with no receiver, to clear up after the last.
    init(_ context: PusherContext, office: PostOffice) {
        self.context = context
        self.office = office
        let hub = context.hub
        said = hub.tables.table(of: WebhookSaidRecord.self)
        interests = hub.tables.table(of: WebhookInterestRecord.self)
        followSettings()
        said.observe { [unowned self] in if $0.isForeign { changeTask?.doubt($0.key) } }
        hub.whileLeading { [self] in
            let task = ChangeTask(self)
            changeTask = task
            return task
        }
        guard hasReceivers else { return }
        hub.observeAll(self)
        hub.whileLeading { WebhookTask(self) }
        forgetMisses()
    }

    var hasReceivers: Bool { !receivers.isEmpty }

    /// Nil for a user's own channel too, which is the protocol's business.
    static func channel(at address: DoorAddress) -> ChannelName? {
        ChannelName(address).flatMap { $0.kind == .user ? nil : $0 }
    }

    /// A reload may have given a room another channel, and lets a receiver that answered 410 be tried again.
    func followSettings() {
        let all = context.settings.webhooks
        let routes = all.enumerated().map { $1.route(number: $0 + 1, context: context) }
        receivers = Array(zip(all, office.setRoutes(routes, of: .pusher)))
        changeTask?.compare()
    }

    func send(_ event: WebhookEvent) {
        let id = context.hub.feed.eventID(about: "\(event.kind.rawValue) \(event.channel)")
        let room = context.settings.channels.home(of: event.channel).room
        let sender =
            room.flatMap { room in UserID(event.sender).map { PostReceiver.sender(RoomUser($0, in: room)) } }
            ?? event.sender
        for (settings, queue) in receivers where settings.wants(event.kind, on: event.channel) {
            queue.send(event.encoded, event: [id], from: sender, mayGather: event.kind == .clientEvent)
        }
    }

    // MARK: Matters

    /// Those that some receiver wants to hear of.
    func matters(changedBy event: RoomEvent, in place: Place) -> [WebhookMatter] {
        guard hasReceivers else { return [] }
        switch event {
        case .subscribers(let address, _, _):
            guard context.hub.isLoaded(.address(address)), let channel = Self.channel(at: address) else { return [] }
            return WebhookMatter.ofSubscribers(to: channel).filter(isWanted)
        case .joined(let member), .left(let member):
            guard context.hub.isLoaded(.place(place)) else { return [] }
            guard let channel = context.settings.channels.presenceChannel(of: place) else { return [] }
            return [.member(channel, member.user)].filter(isWanted)
        case .like, .reaction, .moved, .positionEnded, .doorEvent, .record, .stats, .zone, .seen, .announcement, .task:
            return []
        }
    }

    func isWanted(_ matter: WebhookMatter) -> Bool {
        matter.kind.events.contains { isWanted($0, on: matter.channel) }
    }

    /// Whether the table has what the last leader said of it.
    func wasWanted(_ matter: WebhookMatter) -> Bool {
        interests[matter.kind]?.contains { matter.channel.text.begins(with: $0) } ?? false
    }

    func storeInterests() {
        for kind in WebhookMatter.Kind.allCases {
            let interested = receivers.filter { $0.settings.events.contains(where: kind.events.contains) }
            let prefixes = Set(interested.map(\.settings.channelPrefix)).sorted()
            interests.set(prefixes.isEmpty ? nil : prefixes, for: kind)
        }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard context.hub.standing == .undecided || context.hub.standing == .unready else { return }
        for matter in matters(changedBy: event, in: place) where !wasWanted(matter) {
            switch event {
            case .left, .subscribers(_, _, to: 0): earlyArrivals.remove(matter)
            default: earlyArrivals.insert(matter)
            }
        }
    }

    func standingChanged(to standing: Standing) { if standing == .following { earlyArrivals = [] } }

    func takeEarlyArrivals() -> Set<WebhookMatter> {
        defer { earlyArrivals = [] }
        return earlyArrivals
    }

    // MARK: Cache misses

    /// A socket of this gateway has found a channel's cache empty.
    func cacheMissed(on channel: ChannelName) {
        guard isWanted(.cacheMiss, on: channel), missesHere.isNews(channel, at: context.loop.now) else { return }
        // It expires while it is still remembered, so a replay is never taken for another miss.
        let record = DoorRecord(address: channel.address, path: [Self.missFolder], payload: Bytes("{}"), lifetime: 2)
        context.hub.visit(context.settings.channels.home(of: channel), as: .pusher) { try? $0.store(record, .queued) }
    }

    private func forgetMisses() {
        forgetting.start(after: RecentMisses.memory)
        missesHere.forget(at: context.loop.now)
    }

    private func isWanted(_ kind: WebhookKind, on channel: ChannelName) -> Bool {
        receivers.contains { $0.settings.wants(kind, on: channel) }
    }
}
