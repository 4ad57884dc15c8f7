import MQTT
import Rooms
import Signals
import Time

/// What a node asks its bridge to do.
enum NodeAction: Equatable {
    /// State. It is not kept for a later run, which publishes all that it holds anyway.
    case publish(Publication, Receipt? = nil)
    /// Ahead of whatever is waiting, so that a storm cannot silence a healthy run.
    case beat(Publication, Receipt)
    /// On the listening connection and back to back: replay this filter, then send these fences.
    case load(filter: String?, fences: [Publication])
    /// What a duty passes on. Unlike state it may be dropped, and it is nobody's to look after.
    case relay(Publication)
    case subscribe([Subscription])
    case unsubscribe([String])
    case openWill(Subject, Publication)
    case closeWill(Subject)
    /// This gateway's own claim has come back from the broker.
    case claimHeard(Subject)
    /// Replace the listening connection, and keep the run.
    case renewListener
    /// This run is over: connect again as another.
    case restart(reason: String)
    /// The leader should publish `online` on the status topic again.
    case assertStatus
    case announce(HubEvent)
    case notice(Notice)
}

/// What to tell the node when the broker has acknowledged a publication.
enum Receipt: Equatable {
    case heartbeat(sentAt: Seconds)
    case withdrawal(Subject)
}

/// What an operator should know.
enum Notice: Equatable {
    case refused(topic: String, Refusal)
    case refusedFromApp(topic: String, Refusal)
    case dropped(count: Int)
    case loaded(isComplete: Bool)
    case runEnded(RunID, wasSilent: Bool)
    case heardNothing
    case repaired
}

/// What the parts of one node share: the time, the settings, the runs, the rooms, and the actions decided so far.
final class NodeContext {
    var now: Seconds = 0
    var wall = Timestamp(milliseconds: 0)
    var settings: BridgeSettings
    let topics: Topics
    var runs = RunTable()
    let rooms = RoomStore()
    var tallies = Tallies()
    var topicsByUser = UserQuota()
    /// Counts passes over the retained state. What was last heard in an earlier one is absent from the broker.
    var pass = 0
    var actions: [NodeAction] = []

    init(settings: BridgeSettings) { (self.settings, topics) = (settings, Topics(root: settings.root)) }

    func act(_ action: NodeAction) { actions.append(action) }

    func announce(_ event: HubEvent?) { if let event { act(.announce(event)) } }

    func admit(_ place: Place) throws(Refusal) {
        guard rooms.placeCount >= settings.limits.rooms, !rooms.contains(place) else { return }
        throw Refusal("there are \(settings.limits.rooms) rooms already (limits.rooms)")
    }

    /// When a signal stops holding: by its `ttl` or else a default, counted from `start`, or by the broker's expiry.
    func deadline(of signal: Signal, from start: Timestamp?, defaultTTL: Seconds? = nil, expiry: Int?) -> Seconds? {
        let age = start.map { max(wall.seconds - $0.seconds, 0) } ?? 0
        let byTTL = (signal.ttl?.value ?? defaultTTL).map { now + $0 - age }
        return [byTTL, expiry.map { now + Double($0) }].compactMap { $0 }.min()
    }
}
