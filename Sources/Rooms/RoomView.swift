import Containers
import Signals
import Time

/// One door's way into one room. All of that door's handles hear the room through it, so its `receive` list is applied
/// once, and a crowd is sampled once for an app that listens on several.
final class RoomView: HashableByIdentity {
    let room: Room
    let door: DoorID
    /// What its apps' tokens allow, which narrows the room's lists.
    let allowance: SignalPolicy
    /// Set if it shows one user and nobody else. Only an app's backend decides who may follow a user, so the room's
    /// `receive` list does not apply.
    let follower: FollowerView?
    /// False until it has been refreshed since its room loaded.
    private(set) var isLoaded = false
    private(set) var policy = SignalPolicy.everything
    /// What its listeners are told of. Until the room has loaded, that is neither members nor positions.
    private(set) var shown: Set<Signal.Kind> = []
    private(set) var crowdRate: Int?
    private var sampler: CrowdSampler<RoomEvent>?
    private var handles: [RoomHandle] = []

    init(into room: Room, door: DoorID, allowing allowance: SignalPolicy, as follower: FollowerView?) {
        self.room = room
        self.door = door
        self.allowance = allowance
        self.follower = follower
        readRules()
    }

    var followed: UserID? { follower?.user }
    var state: RoomState { RoomState(room, at: room.place, in: room.hub, showing: shown, to: follower) }

    var isWatched: Bool { handles.contains(where: \.isWatching) }
    var viewerCount: Int { handles.reduce(0) { $0 + $1.viewerCount } }

    func add(_ handle: RoomHandle) { handles.append(handle) }

    func remove(_ handle: RoomHandle) {
        handles.removeAll { $0 === handle }
        if handles.isEmpty { room.remove(self) }
    }

    func pass(_ event: RoomEvent, namedFor kind: Signal.Kind? = nil) {
        guard !allowance.receive.isEmpty, let event = event.passing(shown, namedFor: kind) else { return }
        if let follower {
            event.shown(to: follower).map(tell)
            return
        }
        guard let crowdRate, let emoji = Self.emoji(of: event, namedFor: kind) else { return tell(event) }
        if sampler == nil {
            sampler = CrowdSampler(rate: crowdRate)
            room.hub.sampling.insert(self)
        }
        if sampler?.admits(event, emoji: emoji, at: room.hub.scheduler.now) == true { tell(event) }
    }

    func tellListeners(_ tell: (any RoomListener) -> Void) { for handle in handles { handle.openListener.map(tell) } }

    func passSample(at now: Seconds) {
        sampler?.tick(at: now).forEach(tell)
        if sampler?.isAtRest != false { stopSampling() }
    }

    /// Brings what its listeners know in line with what they may now know.
    func refresh() {
        let before = state
        let wasShown = shown
        readRules()
        if sampler?.rate != crowdRate { stopSampling() }
        guard handles.contains(where: \.hasAudience) else { return }
        let lost = wasShown.subtracting(shown)
        let gained = shown.subtracting(wasShown)
        if lost.contains(.location) {
            for user in before.positions.map(\.user) {
                tell(.positionEnded(user, isLeaving: lost.contains(.presence) && before.member(user) != nil))
            }
        }
        if lost.contains(.presence) {
            for member in before.members { tell(.left(member.leaving(at: room.hub.scheduler.wall))) }
        }
        if gained.contains(.presence) { for member in state.members { tell(.joined(member)) } }
        guard gained.contains(.location) || lost.contains(.presence) else { return }
        // An app drops a member's position with the member, so it needs that again too.
        for position in state.positions where gained.contains(.location) || before.isMember(position.user) {
            tell(.moved(position, except: nil))
        }
    }

    private func readRules() {
        let hub = room.hub
        policy = hub.rules.policy(of: door, in: room.place).narrowed(by: allowance)
        crowdRate = hub.rules.crowdRate(of: door, in: room.place)
        shown = policy.receive
        if let follower {
            shown = allowance.receive.intersection(follower.showsPresence ? [.location, .presence] : [.location])
        }
        isLoaded = hub.isLoaded(.place(room.place))
        if !isLoaded { shown.subtract([.presence, .location]) }
    }

    private func stopSampling() {
        guard let waiting = sampler.take()?.waiting else { return }
        room.hub.sampling.remove(self)
        waiting.forEach(tell)
    }

    private func tell(_ event: RoomEvent) { for handle in handles { handle.tell(event) } }

    /// Nil for what is never sampled.
    private static func emoji(of event: RoomEvent, namedFor kind: Signal.Kind?) -> String? {
        switch event {
        case .like: ""
        case .reaction(let signal, _): if case .reaction(let emoji) = signal.body { emoji } else { "" }
        case .doorEvent(let event): kind == .like || kind == .reaction ? event.name : nil
        case .moved, .positionEnded, .joined, .left, .record, .subscribers, .stats, .zone, .seen, .announcement, .task:
            nil
        }
    }
}
