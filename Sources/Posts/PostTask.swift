import Rooms
import Signals
import Telemetry
import Text
import Time

/// Gives each receiver its queue while this gateway leads, and gives up the posts of rules that have gone.
final class PostTask: LeaderTask, RoomObserver {
    /// How long a queue that no rule of ours fits is kept, since the last leader may have had a newer file than we have.
    private static let patience: Seconds = 600

    private unowned let office: PostOffice
    private let hub: Hub
    private let log: Log
    private let posts: RetainedTable<PostRecord>
    private let identities: RetainedTable<QueueRecord>
    private var receivers: [String: PostReceiver] = [:]
    /// When each queue without a rule is given up.
    private var orphans: [String: Seconds] = [:]

    init(of office: PostOffice, hub: Hub, log: Log) {
        self.office = office
        self.hub = hub
        self.log = log
        posts = hub.tables.table(of: PostRecord.self)
        identities = hub.tables.table(of: QueueRecord.self)
        followRoutes()
    }

    /// Opens a queue for each receiver that has none.
    func followRoutes() {
        let rows = Dictionary(grouping: posts.walkKeys().filter { posts[$0] != nil }, by: \.queue)
        let free = identities.walkKeys().sorted().filter { receivers[$0] == nil && identities[$0] != nil }
        let fresh = office.receivers.filter { $0.queue == nil }
        let matches = QueueIdentity.match(fresh.map(\.route.identity), to: free.compactMap { identities[$0] })
        for (receiver, match) in zip(fresh, matches) {
            let id = match.map { free[$0] } ?? unusedID(for: receiver.route.identity)
            receiver.queue = PostQueue(id, for: receiver, rows: rows[id]?.map(\.row) ?? [], hub: hub, log: log)
            receiver.formerQueue = nil
            receivers[id] = receiver
            orphans[id] = nil
        }
        for (id, receiver) in receivers { identities.set(receiver.route.identity, for: id, pace: .always) }
        for id in free where receivers[id] == nil && rows[id] == nil { identities.set(nil, for: id) }
        for id in rows.keys where receivers[id] == nil { noteOrphan(id) }
    }

    /// A reload has removed its rule.
    func close(_ receiver: PostReceiver) {
        guard let queue = receiver.queue.take() else { return }
        queue.writeAll()
        receivers[queue.id] = nil
        giveUp(queue.id, of: receiver.nameAndAddress, in: receiver.family.part)
    }

    func rowChanged(_ change: RetainedTable<PostRecord>.Change) {
        let key = change.key
        let exists = posts[key] != nil
        guard let queue = receivers[key.queue]?.queue else {
            if exists { noteOrphan(key.queue) }
            return
        }
        if change.message == nil { queue.rowMissing(key.row) } else { queue.rowChanged(key.row, exists: exists) }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard case .task(.erased(let user)) = event, let room = place.room else { return }
        let sender = ExactText(PostReceiver.sender(RoomUser(user, in: room)))
        for receiver in office.receivers { receiver.queue?.erase(sender) }
        guard !orphans.isEmpty else { return }
        for key in posts.walkKeys() where orphans[key.queue] != nil {
            let rest = posts[key]?.filter { $0.sender != sender } ?? []
            posts.set(rest.isEmpty ? nil : rest, for: key)
        }
    }

    func tick() {
        for receiver in office.receivers { receiver.queue?.tick() }
        for (id, end) in orphans where hub.scheduler.now >= end { giveUp(id, of: "a rule", in: "posts") }
    }

    func stop(because reason: LeaderTaskEnd) {
        for receiver in office.receivers {
            receiver.formerQueue = receiver.queue.take()
            receiver.formerQueue?.hold()
        }
        office.task = nil
    }

    /// It is made from the rule, so that the ids of posts stay the same even if the broker loses the table.
    private func unusedID(for identity: QueueIdentity) -> String {
        var id = fingerprint(of: [identity.place, identity.subject], bytes: 6)
        while receivers[id] != nil || identities[id] != nil { id = fingerprint(of: [id], bytes: 6) }
        return id
    }

    private func noteOrphan(_ id: String) {
        guard orphans[id] == nil else { return }
        orphans[id] = hub.scheduler.now + Self.patience
        log.warning("posts: events wait for a rule that this file lacks. They are kept for \(Int(Self.patience)) s")
    }

    private func giveUp(_ id: String, of rule: String, in part: String) {
        let keys = posts.walkKeys().filter { $0.queue == id }
        let count = keys.reduce(0) { $0 + (posts[$1]?.count ?? 0) }
        for key in keys { posts.set(nil, for: key, pace: .always) }
        identities.set(nil, for: id)
        orphans[id] = nil
        guard count > 0 else { return }
        office.orphaned.add(count)
        log.error("\(part): gave up on \(count) events that waited for \(rule), which is no longer in the file")
    }
}
