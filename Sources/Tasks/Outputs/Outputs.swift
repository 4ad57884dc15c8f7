import MQTT
import Posts
import Rooms
import Signals
import Text

/// Sends events by the output rules.
final class Outputs {
    private struct Output {
        /// Its place in the file, from 1, which is the order in which they send.
        let number: Int
        let rule: OutputRule
        /// Where its events wait, if they are for a URL or another broker.
        var receiver: PostReceiver?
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

    func wantsStats(of room: RoomName) -> Bool {
        wantsStats && outputs(for: room).contains { $0.rule.kinds.contains(.stats) }
    }

    func rules(for room: RoomName) -> [OutputRule] { outputs(for: room).map(\.rule) }

    /// A fix that its device has dated keeps its id if the device sends it again.
    private func newID(for event: OutputEvent, in room: RoomName) -> String {
        let feed = context.hub.feed
        if case .signal(let fix) = event, fix.position != nil, fix.time != nil, fix.time != feed.timeOfOldBacklog {
            return fix.id(asFixIn: room)
        }
        return feed.eventID(about: "\(room) \(event.user?.text ?? "") \(event.kind.rawValue)")
    }

    /// `formerName` is for a user whom the room no longer knows.
    func send(
        _ event: OutputEvent, in room: RoomName, formerName: String? = nil,
        by isChosen: (OutputRule) -> Bool = { _ in true }
    ) {
        let chosen = outputs(for: room).filter { isChosen($0.rule) }
        guard !chosen.isEmpty else { return }
        let now = context.wall
        let stamped = event.stamped(at: now) { newID(for: event, in: room) }
        let keepsPosition =
            event.kind == .offline && event.user.map { context.keepsPosition(of: RoomUser($0, in: room)) } == true
        for output in chosen {
            let rule = output.rule
            let name = rule.template == nil ? nil : event.user.flatMap { self.name(of: $0, in: room) } ?? formerName
            // Other formats are read by apps, which a field that their sender did not give could upset.
            let shown = rule.format == .gangway ? stamped : event
            let payload = rule.payload(of: shown, in: room, name: name, settings: context.settings, now: now)
            if let payload, rule.target != nil { post(payload, of: stamped, in: room, by: output) }
            var messages = rule.publications(of: event, in: room, payload: payload, keepsPosition: keepsPosition)
            if context.hub.rules.isManaged(room) {
                messages = rule.leavingNothingBehind(
                    messages, of: event, isOver: event.endsRoom || context.hub.isOver(room))
            }
            for message in messages { publish(message, of: stamped, in: room, by: output) }
        }
    }

    /// Deletes what the outputs retain for a whole room that has ended. What they retain for a user goes with that user.
    func clear(_ room: RoomName) {
        for rule in rules(for: room) {
            for topic in rule.topicsRetained(forWhole: room) {
                context.client(of: rule.topic?.broker)?.publishState(.deletion(of: topic))
            }
        }
    }

    /// The same for a user who has been erased, and has not come back since.
    func clear(_ key: RoomUser) {
        guard let state = context.state(of: key.room), !state.isMember(key.user), state.position(of: key.user) == nil
        else { return }
        for rule in rules(for: key.room) {
            for deletion in rule.deletions(of: key.user, in: key.room) {
                context.client(of: rule.topic?.broker)?.publishState(deletion)
            }
        }
    }

    func apply(_ fresh: [OutputRule]) {
        let rules = fresh.map { rule in
            // A rule keeps the zones that a reload has taken out of a file, so that it still reports users leaving
            // them.
            var rule = rule
            for former in all where rule.zones != nil && former.rule.zones == rule.zones {
                rule.zonesInFiles.formUnion(former.rule.zonesInFiles)
            }
            return rule
        }
        // The rules that share a queue have the route of the first of them.
        let owners = rules.indices.map { index in
            rules[index].awaitedBroker == nil ? index : rules.firstIndex(where: rules[index].sharesQueue) ?? index
        }
        let routes = Set(owners).sorted().compactMap { index -> (owner: Int, route: Route)? in
            let rule = rules[index]
            let route =
                rule.urlRoute(number: index + 1, context: context)
                ?? rule.brokerRoute(number: index + 1, among: rules, context: context)
            return route.map { (index, $0) }
        }
        let receivers = context.posts.setRoutes(routes.map(\.route), of: .outputs)
        let byOwner = Dictionary(uniqueKeysWithValues: zip(routes.map(\.owner), receivers))
        all = rules.indices.map { Output(number: $0 + 1, rule: rules[$0], receiver: byOwner[owners[$0]]) }
        byRoom = Dictionary(grouping: all, by: \.rule.room)
        wantsStats = rules.contains { $0.kinds.contains(.stats) }
    }

    private func publish(_ message: Publication, of event: OutputEvent, in room: RoomName, by output: Output) {
        let mirrorsState =
            output.rule.topic?.retain == true && event.kind != .like && event.kind != .reaction && !event.isLate
        if output.receiver != nil, !mirrorsState {
            post(BrokerCarrier.body(of: message), of: event, in: room, by: output)
            return
        }
        let client = context.client(of: output.rule.topic?.broker)
        if mirrorsState, message.isRetained { client?.publishState(message) } else { client?.publish(message) }
    }

    private func post(_ body: Bytes, of event: OutputEvent, in room: RoomName, by output: Output) {
        // The tasks write what they have said of the other events next, and that must not reach the broker first.
        let mayGather =
            event.kind == .like || event.kind == .reaction || event.kind == .late
            || event.kind == .location && !event.endsPosition
        if !mayGather { context.posts.writeGathered() }
        // Rules for another broker share a queue, where one event may be a post for each.
        let rule = output.rule.topic == nil ? [] : ["\(output.number)"]
        let sender = event.user.map { PostReceiver.sender(RoomUser($0, in: room)) } ?? room.text
        output.receiver?.send(body, event: event.identity(in: room) + rule, from: sender, mayGather: mayGather)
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
