import Containers
import JSON
import MQTT
import Signals
import Time

/// This gateway's rooms. A door opens the ones that it serves, and the leader's tasks observe them all.
package final class Hub {
    /// What the rooms that this gateway hears hold together. A member counts once for each room that they are in.
    package struct Census {
        package internal(set) var occupiedRooms = 0
        package internal(set) var members = 0
        package internal(set) var positions = 0
    }

    package let scheduler: any Scheduler
    package private(set) var rules: RoomRules
    package private(set) var standing = Standing.unready
    /// How often it has lost the broker, and with it whatever was sent meanwhile.
    package private(set) var gapCount = 0
    package internal(set) var census = Census()
    /// What this gateway has turned down by a room's rules, from its own apps or from the broker.
    package internal(set) var drops: [DropReason: Int] = [:]
    package let feed: TaskFeed

    let backend: any Backend
    let loaded: LoadedScopes
    private(set) var rooms = ShardedDictionary<Place, Room>()
    var subscriberCounts = ShardedDictionary<DoorAddress, Int>()
    /// The views that are thinning a crowd.
    var sampling: Set<RoomView> = []
    var scoreboards: Set<Scoreboard> = []
    package private(set) lazy var tables = Tables(of: self)
    package private(set) lazy var visits = tables.table(of: VisitRecord.self)
    private(set) lazy var totals = tables.table(of: TotalsRecord.self)
    private(set) lazy var graces = tables.table(of: GraceRecord.self)
    private(set) lazy var doorRecords = tables.table(of: DoorRecordRow.self)
    private(set) lazy var seen = Sightings(self)
    package private(set) lazy var bans = tables.table(of: BanRecord.self)
    package private(set) lazy var globalBans = tables.table(of: GlobalBanRecord.self)
    private(set) lazy var globalBanWalk = GlobalBanWalk(self)
    package private(set) lazy var managed = ManagedRooms(of: self)
    package private(set) lazy var questions = Questions(of: self)
    package private(set) lazy var roomList = RoomList(of: self)
    package private(set) lazy var zones = tables.table(of: ZoneRecord.self)
    package private(set) lazy var zoneHistories = tables.table(of: ZoneHistoryRecord.self)
    package private(set) lazy var erasures = Erasures(of: self)
    var forgetters: [(RoomUser) -> Void] = []
    var expellers: [(RoomUser, Refusal) -> Void] = []
    var limiters = (sending: ReactionLimiter(), hearing: ReactionLimiter())
    var stalls: Stalls
    var sanctionCount = 0
    var departedGuests = DepartedGuests()
    private(set) var recordIndexes: [DoorRecordIndex] = []
    private let slicedWork: SlicedWork
    private var observers: [any RoomObserver] = []
    private var awaitingReadiness: [() -> Void] = []

    package init(backend: any Backend, rules: RoomRules, scheduler: any Scheduler) {
        self.backend = backend
        self.rules = rules
        self.scheduler = scheduler
        slicedWork = SlicedWork(.control, on: scheduler)
        feed = TaskFeed(on: scheduler, backend: backend)
        stalls = Stalls(at: scheduler.moment)
        loaded = LoadedScopes(on: scheduler)
        backend.listener = self
        for door in rules.doors where door.isOn {
            recordIndexes += door.recordKinds.compactMap { DoorRecordIndex($0, of: door.id, hub: self) }
        }
        followTables()
        adopt(rules)
        _ = (roomList, zoneHistories)
        TotalsTask.install(in: self)
        EndingTask.install(in: self)
        ErasureTask.install(in: self)
    }

    // MARK: Rooms

    /// With an `address`, the handle also brings the events, records and subscriber counts of that address. An
    /// `allowance` narrows the room's lists, and one that receives no signal is told nothing at all.
    package func open(
        _ place: Place, as door: DoorID, at address: DoorAddress? = nil, allowing allowance: SignalPolicy = .everything,
        listener: any RoomListener
    ) -> RoomHandle {
        RoomHandle(room(at: place).roomView(of: door, allowing: allowance), at: address, listener: listener)
    }

    /// Opens a room for one of its users alone.
    package func follow(
        _ view: FollowerView, in name: RoomName, as door: DoorID, allowing allowance: SignalPolicy = .everything,
        listener: any RoomListener
    ) -> RoomHandle {
        let roomView = room(at: .room(name)).roomView(of: door, allowing: allowance, as: view)
        return RoomHandle(roomView, at: nil, listener: listener)
    }

    /// For a request, which does not stay to listen. It loads nothing: sending needs no subscription.
    package func visit<Value, Failure>(
        _ place: Place, as door: DoorID, allowing allowance: SignalPolicy = .everything,
        _ body: (RoomHandle) throws(Failure) -> Value
    ) throws(Failure) -> Value {
        let handle = RoomHandle(room(at: place).roomView(of: door, allowing: allowance), at: nil, listener: nil)
        defer { handle.close() }
        return try body(handle)
    }

    /// All of a room, whatever its policy, for an app's backend or a leader's task. Nil until it has loaded.
    package func state(of place: Place) -> RoomState? {
        guard isLoaded(.place(place)) else { return nil }
        return RoomState(rooms[place], at: place, in: self, showing: SignalPolicy.everything.receive)
    }

    /// Every member's presence and every position, for a walk over many turns.
    package func walkPresent() -> some Sequence<(signal: Signal, room: RoomName)> {
        walkRooms().lazy.flatMap { room in
            let signals = room.place.room == nil ? [] : [room.walk(\.members), room.walk(\.positions)]
            return signals.joined().lazy.compactMap { signal in room.place.room.map { (signal: signal, room: $0) } }
        }
    }

    /// The rooms that this gateway knows of, for a walk over many turns.
    package func walkRoomNames() -> some Sequence<RoomName> { walkRooms().lazy.compactMap(\.place.room) }

    package func observeAll(_ observer: any RoomObserver) { observers.append(observer) }

    /// It is refused if some of the room's apps could forge it.
    package func announce(_ announcement: Announcement, in room: RoomName, _ delivery: Delivery) throws(Refusal) {
        try checkExists(.room(room))
        try rules.check(announcement, in: room)
        let message = Publication(RoomTopic.announcement(announcement.name, in: room), announcement.data.encoded())
        try backend.publish(.plain(message), in: .room(room), delivery)
    }

    /// Tells the operator, in the log and on `_errors`. The topic is below the root.
    package func report(_ refusal: Refusal, on topic: String) { backend.report(refusal, on: topic) }

    // MARK: Doors' addresses

    /// Over all gateways, once the address or its door's counts have loaded.
    package func subscriberCount(at address: DoorAddress) -> Int { subscriberCounts[address] ?? 0 }

    package func subscribedAddresses(of door: DoorID) -> [DoorAddress] {
        subscriberCounts.keys.filter { $0.door == door }
    }

    /// How many sockets this gateway has there.
    package func setSubscriberCount(_ count: Int, at address: DoorAddress) {
        backend.setSubscriberCount(count, at: address)
    }

    package func recordIndex(of folder: String, at door: DoorID) -> DoorRecordIndex? {
        recordIndexes.first { $0.door == door && $0.kind.folder == folder }
    }

    // MARK: Leading

    /// Whether a task may conclude that whoever is not in a room has gone.
    package var isSettled: Bool { backend.isSettled }

    package var backpressure: Backpressure { backend.backpressure }

    package var hasSuccessor: Bool { backend.hasSuccessor }

    /// A broker may cut a replay short without a sign, so ask this before concluding that a user has gone.
    package func confirm(_ user: RoomUser, then work: @escaping () -> Void) { backend.confirm(.user(user), then: work) }

    /// For publishing much, no faster than the broker takes it.
    package func pacedWork() -> SlicedWork { SlicedWork(.fleets, on: scheduler, backpressure: backend.backpressure) }

    /// Runs one task for each rule while this gateway leads. The rules may be changed at any time.
    @discardableResult
    package func whileLeading<Rule>(_ rules: [Rule], run make: @escaping (Rule) -> any LeaderTask) -> LeaderTasks<Rule>
    {
        let tasks = LeaderTasks(rules, make: make)
        feed.groups.append(tasks)
        if standing == .leading { tasks.start() }
        return tasks
    }

    /// Adds a task that the others depend on, so it starts before them and stops after them.
    package func beforeLeading(run make: @escaping () -> any LeaderTask) {
        feed.groups.insert(LeaderTasks([true]) { _ in make() }, at: 0)
    }

    package func whileLeading(run make: @escaping () -> any LeaderTask) { whileLeading([true]) { _ in make() } }

    package func onceReady(_ work: @escaping () -> Void) {
        if standing.isReady { work() } else { awaitingReadiness.append(work) }
    }

    // MARK: The gateway's own calls

    /// Whatever follows from the rules follows the new ones, for those who are in a room already too.
    package func apply(_ rules: RoomRules) {
        adopt(rules)
        limiters = (ReactionLimiter(), ReactionLimiter())
        for index in recordIndexes { index.followRules() }
        tables.followRules()
        refreshRooms()
        let listed = [
            AnySequence(roomList.all), AnySequence(walkRoomNames()), AnySequence(managed.settings.walkKeys()),
        ]
        slicedWork.forEach(listed.joined(), roomList.review)
        managed.task?.reviewAll()
    }

    private func adopt(_ fresh: RoomRules) {
        var rules = fresh
        rules.managedSettings = { [unowned managed] in managed.settingsInForce(in: $0) }
        self.rules = rules
    }

    /// Call it four times a second.
    package func tick() {
        let now = scheduler.now
        stalls.ticked(at: scheduler.moment)
        loaded.tick(isReady: standing.isReady)
        for roomView in sampling { roomView.passSample(at: now) }
        feed.tick()
        for scoreboard in scoreboards { scoreboard.tick(at: now) }
        tables.tick()
        managed.tick()
        erasures.tick()
        questions.tick()
        departedGuests.forgetOld(at: now)
        limiters.sending.forgetIdle(at: now)
        limiters.hearing.forgetIdle(at: now)
    }

    func standingChanged(to standing: Standing) {
        self.standing = standing
        if standing == .unready {
            gapCount += 1
            tables.lostBroker()
        }
        if standing == .leading {
            tables.takeLead()
            feed.startTasks()
        } else if tables.isLeading {
            feed.stopTasks(because: standing == .stopping ? .shutdown : .leadLost)
            tables.giveUpLead()
        }
        for observer in observers { observer.standingChanged(to: standing) }
        let waiting = awaitingReadiness
        awaitingReadiness = []
        waiting.forEach(onceReady)
    }

    func tellObservers(_ event: RoomEvent, in place: Place) {
        for observer in observers { observer.hear(event, in: place) }
        // The zone task gave this crossing to the other tasks before it wrote the visit, so they must not hear it
        // again.
        if case .zone = event { return }
        feed.hear(event, in: place)
    }

    func place(of address: DoorAddress) -> Place {
        (try? rules[address.door]?.rules.place(of: address)) ?? .door(address)
    }

    func room(at place: Place) -> Room {
        if let room = rooms[place] { return room }
        let room = Room(place, hub: self)
        rooms[place] = room
        return room
    }

    func refreshRooms(then finish: @escaping () -> Void = {}) {
        var rest = walkRooms().makeIterator()
        slicedWork.drain {
            guard rest.next()?.refresh() == nil else { return true }
            finish()
            return false
        }
    }

    func walkRooms() -> some Sequence<Room> {
        ShardedDictionary.walkKeys { self.rooms }.lazy.compactMap { self.rooms[$0] }
    }

    func forgetIfUnused(_ room: Room) {
        if room.isUnused, rooms[room.place] === room { rooms[room.place] = nil }
    }
}
