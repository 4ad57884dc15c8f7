import Containers
import MQTT
import Rooms
import Signals
import Text
import Time

/// Announces rooms and users to Home Assistant, keeps their states, and removes those that stay away.
final class HomeAssistant: LeaderTask, RoomObserver {
    private typealias Device = Discovery.Device

    private struct Announced {
        var name: String?
        /// A name from a position does not replace one from a presence, or the two would take turns.
        var isNamedByPresence = false
        var hasTracker = false
        var hasTotals = false
        /// Home Assistant records every event, and a crowd's would swamp it.
        var events = RateLimit(perSecond: 10)
    }

    /// How long Home Assistant is given to subscribe to a new room's events, which are not retained.
    private static let discoveryTime: Seconds = 2

    private let settings: HomeAssistantSettings
    private let context: FleetContext
    private let discovery: Discovery
    private let slicedWork: SlicedWork
    private var devices = ShardedDictionary<Device, Announced>()
    /// Those that wait for the broker to have room, and whether their configs are due as well as their states.
    private var due = ShardedDictionary<Device, Bool>()
    private var removals = Deadlines<Device>()
    private var inManagedRooms = Groups<RoomName, Device>()
    /// Those that an earlier leader announced, and whose inputs may yet hear of them.
    private var awaited = Deadlines<Device>()
    private var heldEvents: [RoomName: (until: Seconds, events: [Publication])] = [:]
    /// Until then, a device that is not here may only have had nobody to talk to.
    private let patientUntil: Seconds
    private var uncounted: Set<RoomName> = []
    private var subscriptions: [any ClientSubscription] = []

    init(_ settings: HomeAssistantSettings, context: FleetContext) {
        self.settings = settings
        self.context = context
        discovery = Discovery(prefix: settings.prefix, topics: context.topics)
        slicedWork = context.hub.pacedWork()
        let waits = context.settings.inputs.map { min($0.timeout ?? 0, context.timeUnheard(on: $0.broker)) }
        patientUntil = context.now + (waits.max() ?? 0)
        slicedWork.forEach(context.hub.walkPresent()) { [self] in observe($0.signal, in: $0.room) }
        subscriptions = [
            context.client.subscribe(to: discovery.birthTopic) { [weak self] in self?.heardBirth($0) },
            context.client.subscribe(to: discovery.configFilter) { [weak self] in self?.heardConfig($0) },
        ]
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard let room = place.room else { return }
        if case .task(.roomEnded) = event { slicedWork.forEach(inManagedRooms[room], remove) }
        if case .task(.erased(let user)) = event, case let device = Device(room: room, user: user), isAway(device) {
            remove(device)
        }
        if let signal = event.signal { observe(signal, in: room) }
    }

    func stop(because reason: LeaderTaskEnd) {
        slicedWork.cancelAll()
        for subscription in subscriptions { subscription.cancel() }
    }

    private func heardBirth(_ message: Publication) {
        guard message.payload == Bytes("online"), !message.isRetained else { return }
        slicedWork.forEach(ShardedDictionary.walkKeys { self.devices }) { [self] in refresh($0, withConfigs: true) }
    }

    /// Adopts an entity that an earlier leader announced, so that it is removed if it stays away. Its time away counts
    /// from now.
    private func heardConfig(_ message: Publication) {
        guard message.isRetained, let (device, name) = discovery.device(inConfig: message.payload) else { return }
        let isKnown = devices[device] != nil
        let isTracker = discovery.isTracker(config: message.topic)
        if device.user == nil { release(heldIn: device.room) }
        if discovery.isOfTotals(config: message.topic), !keepsTotals(device) { publish(.deletion(of: message.topic)) }
        guard isKnown ? isTracker && devices[device]?.hasTracker == false : !isFull else { return }
        devices[device, default: Announced(name: name)].hasTracker = isTracker
        if context.now < patientUntil, device.user != nil, isAway(device) {
            awaited.set(device, at: patientUntil)
        } else {
            refresh(device)
        }
        scheduleRemoval(of: device)
    }

    private func observe(_ signal: Signal, in room: RoomName) {
        guard settings.rooms?.contains(room) != false, context.hub.exists(room) else { return }
        let whole = Device(room: room)
        let user = Device(room: room, user: signal.user)
        guard meet(whole) != nil else { return }
        if signal.kind == .presence { uncounted.insert(room) }
        // Each visit of a guest has a new id.
        let isGuest =
            signal.isGuest || signal.kind == .location && context.state(of: room)?.member(signal.user)?.isGuest == true
        guard !isGuest, signal.body != .location(nil) || devices[user]?.hasTracker == true else { return }
        switch signal.body {
        case .like(let emoji): passOn(signal, emoji: emoji, of: whole)
        case .reaction(let emoji): passOn(signal, emoji: emoji, of: whole)
        case .location(let position):
            if meet(user, in: signal) == .known, !putOff(user) { publish(discovery.position(of: user, position)) }
        case .presence(let isOnline):
            guard meet(user, in: signal) == .known, !putOff(user) else { return }
            publish(discovery.presence(of: user, isOnline: isOnline))
            if !isOnline, devices[user]?.hasTracker == true, !context.keepsPosition(of: RoomUser(signal.user, in: room))
            {
                publish(discovery.position(of: user, nil))
            }
        }
    }

    func tick() {
        if !uncounted.isEmpty { slicedWork.forEach(uncounted) { [self] in refresh(Device(room: $0)) } }
        uncounted = []
        for (room, held) in heldEvents where context.now >= held.until { release(heldIn: room) }
        slicedWork.drain(next: { [self] in awaited.popExpired(at: context.now) }, { [self] in refresh($0) })
        slicedWork.drain(
            next: { [self] in removals.popExpired(at: context.now) }, { [self] in if isAway($0) { remove($0) } })
    }

    private func remove(_ device: Device) {
        devices[device] = nil
        removals.cancel(device)
        inManagedRooms.remove(device, from: device.room)
        discovery.removals(of: device).forEach(publish)
        let mayHaveTotals = keepsTotals(device) || device.user == nil && context.hub.rules.isManaged(device.room)
        if mayHaveTotals { discovery.removals(ofTotalsIn: device.room).forEach(publish) }
    }

    private func keepsTotals(_ device: Device) -> Bool {
        device.user == nil && context.hub.rules.audience(of: device.room).keepsTotals
    }

    private enum Meeting { case known, announced }

    private var isFull: Bool { devices.count >= context.settings.limits.members }

    /// Nil when there is no room for another.
    private func meet(_ device: Device, in signal: Signal? = nil) -> Meeting? {
        let known = devices[device]
        guard known != nil || !isFull else { return nil }
        scheduleRemoval(of: device)
        var entry = known ?? Announced()
        if let signal, let name = signal.name, signal.kind == .presence || !entry.isNamedByPresence {
            entry.name = name
            entry.isNamedByPresence = signal.kind == .presence
        }
        if signal?.position != nil { entry.hasTracker = true }
        entry.hasTotals = keepsTotals(device)
        if known?.hasTotals == true, !entry.hasTotals { discovery.removals(ofTotalsIn: device.room).forEach(publish) }
        devices[device] = entry
        if known == nil, device.user == nil { heldEvents[device.room] = (context.now + Self.discoveryTime, []) }
        if let known, (entry.name, entry.hasTracker, entry.hasTotals) == (known.name, known.hasTracker, known.hasTotals)
        {
            return .known
        }
        refresh(device, withConfigs: true)
        return .announced
    }

    /// Every signal puts it off, and leaving is a signal, so the last deadline is the one that counts.
    private func scheduleRemoval(of device: Device) {
        removals.set(device, at: context.now + (context.hub.exists(device.room) ? settings.removeAfter : 0))
        if context.hub.rules.isManaged(device.room) { inManagedRooms.insert(device, under: device.room) }
    }

    private func isAway(_ device: Device) -> Bool {
        guard let state = context.state(of: device.room) else { return false }
        guard let user = device.user else { return !state.isOccupied }
        return state.member(user) == nil && state.position(of: user) == nil
    }

    /// While the broker is behind, a device's changes are merged into one refresh.
    private func putOff(_ device: Device) -> Bool {
        guard !context.backpressure.hasRoom || due[device] != nil else { return false }
        refresh(device)
        return true
    }

    private func refresh(_ device: Device, withConfigs: Bool = false) {
        guard due.updateValue(withConfigs || due[device] == true, forKey: device) == nil else { return }
        slicedWork.forEach([device]) { [self] device in
            let needsConfigs = due.removeValue(forKey: device) == true
            guard let known = devices[device] else { return }
            if needsConfigs {
                discovery.configs(of: device, name: known.name, hasTracker: known.hasTracker).forEach(publish)
                if known.hasTotals { discovery.configs(ofTotalsIn: device.room).forEach(publish) }
            }
            publishStates(of: device)
        }
    }

    private func publishStates(of device: Device) {
        guard let state = context.state(of: device.room) else { return }
        guard let user = device.user else { return publish(discovery.members(of: device, state.memberCount)) }
        publish(discovery.presence(of: device, isOnline: state.member(user) != nil))
        if devices[device]?.hasTracker == true {
            publish(discovery.position(of: device, state.position(of: user)?.position))
        }
    }

    private func passOn(_ signal: Signal, emoji: String?, of room: Device) {
        guard devices[room]?.events.admits(at: context.now) == true else { return }
        let event = discovery.event(of: room, signal, emoji: emoji)
        if heldEvents[room.room]?.events.append(event) == nil { publish(event) }
    }

    private func release(heldIn room: RoomName) { heldEvents.removeValue(forKey: room)?.events.forEach(publish) }

    private func publish(_ message: Publication) {
        if message.isRetained { context.client.publishState(message) } else { context.client.publish(message) }
    }
}
