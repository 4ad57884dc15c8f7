import Containers
import Formats
import JSON
import MQTT
import Rooms
import Signals
import Text
import Time

/// The rules of one input at work on the leader: foreign messages in, signals out.
final class Input: LeaderTask {
    private typealias Outcome = InputCounts.Outcome

    /// What is known of the message that a reading is from.
    private struct Origin {
        let rule: InputRule
        let message: Publication
        let digest: Int
        var isReplay: Bool
    }

    private struct DeviceKey: Hashable {
        let user: RoomUser
        let device: String?

        var lastPressNote: [String] { ["press", user.room.text, user.user.text, device ?? ""] }
    }

    /// An input that has heard nothing for so long says so.
    private static let patience: Seconds = 30
    private static let reportsInSlice = 32

    let name: String
    let positions: InputPositions
    private var rules: [InputRule]
    private let handle: InputHandle
    private let context: FleetContext
    private let tally: InputCounts.Tally
    private let claims: InputClaims
    private let notes: InputNotes
    private var subscriptions: [any ClientSubscription] = []
    /// One for each rule.
    private var gatherers: [FieldGatherer] = []
    private var names: [DeviceKey: String] = [:]
    private var groups: [RoomName: Set<UserID>] = [:]
    private var recentEvents: RecentEvents
    private var flaws = Reminders()
    private var quietUntil = -Seconds.infinity
    private var silenceEndsAt: Seconds?
    private var wantsReplay = false

    /// The rules have one name and one broker.
    init(_ rules: [InputRule], context: FleetContext) {
        self.rules = rules
        self.context = context
        name = rules[0].name
        tally = context.inputCounts[name]
        handle = InputHandle(named: name, in: context.hub)
        positions = InputPositions(handle: handle, context: context)
        let namesInUse = context.settings.inputs.map(\.name)
        let formerNames = rules.compactMap(\.formerName).filter { !namesInUse.contains($0) }
        claims = InputClaims(
            handle: handle, formerHandles: formerNames.map { InputHandle(named: $0, in: context.hub) },
            broker: rules[0].broker, timeout: rules.compactMap(\.timeout).max(), positions: positions, context: context)
        notes = InputNotes(input: name, formerNames: formerNames, table: context.notes)
        recentEvents = RecentEvents(capacity: context.settings.limits.eventIDs)
        silenceEndsAt = tally.heard == 0 ? context.now + Self.patience : nil
        if let replaced = context.inputs.updateValue(self, forKey: name) {
            claims.takeOverAbsent(from: replaced.claims)
        }
        listen()
    }

    /// For a reload that has left each rule's identity as it was.
    func apply(_ fresh: [InputRule]) {
        guard fresh != rules else { return }
        var timeouts: [Seconds?: Seconds] = [:]
        for (old, new) in zip(rules, fresh) {
            if let timeout = new.timeout, timeout != old.timeout { timeouts[old.timeout] = timeout }
            if let parent = old.parent, !fresh.contains(where: { $0.parent == parent }) {
                claims.parent(parent, isUp: true)
            }
            if new.mapping.conditions != old.mapping.conditions { claims.doubtAll() }
        }
        claims.change(timeouts: timeouts)
        rules = fresh
        names = [:]
        listen()
    }

    /// New subscriptions are made before the old ones end, so that no message falls between them.
    private func listen() {
        let old = subscriptions
        gatherers = rules.map { FieldGatherer($0.mapping) }
        subscriptions = rules.enumerated().flatMap { index, rule in
            rule.filters.compactMap { filter in
                context.client(of: rule.broker)?.subscribe(to: filter) { [weak self] in
                    self?.heard($0, by: filter, ofRule: index)
                }
            }
        }
        for subscription in old { subscription.cancel() }
    }

    private var isBrokerAway: Bool { rules[0].broker.flatMap(context.otherBroker)?.isAway == true }

    func tick() {
        claims.broker(isUp: !isBrokerAway)
        claims.tick()
        positions.tick()
        recentEvents.forget(at: context.now)
        for index in rules.indices {
            for whole in gatherers[index].takeDue(at: context.now) { _ = take(whole, by: rules[index]) }
        }
        watchForSilence()
        if wantsReplay { listen() }
        wantsReplay = false
    }

    /// An input that is gone takes its devices with it.
    func stop(because reason: LeaderTaskEnd) {
        for subscription in subscriptions { subscription.cancel() }
        if context.inputs[name] === self { context.inputs[name] = nil }
        claims.stop()
        positions.stop()
        guard reason == .ruleGone, !context.settings.inputs.contains(where: { $0.name == name }) else { return }
        claims.withdrawAll()
    }

    func forget(_ key: RoomUser) {
        claims.forget(key)
        positions.forget(key)
        names[DeviceKey(user: key, device: nil)] = nil
    }

    /// Forgets the user, and subscribes again at the next tick. That replay shows on which topics their devices have
    /// retained something.
    func erase(_ key: RoomUser) {
        names = names.filter { $0.key.user != key }
        notes.deleteAll(of: key) { id in id == key.user || rules.contains { (try? $0.renamed(id, [:])) == key.user } }
        wantsReplay = true
    }

    private func watchForSilence() {
        guard let end = silenceEndsAt else { return }
        if isBrokerAway { silenceEndsAt = context.now + Self.patience }
        guard context.now >= end else { return }
        silenceEndsAt = nil
        let filters = rules.flatMap(\.filters).joined(separator: ", ")
        context.log.warning(
            "the input \(name) has heard nothing in \(Int(Self.patience)) s. If its devices are talking, the broker's ACL "
                + "probably does not let the gateway's user read \(filters)")
    }

    // MARK: Messages

    private func heard(_ message: Publication, by filter: String, ofRule index: Int) {
        let rule = rules[index]
        guard let match = rule.match(message.topic), match.filter == filter else { return }
        silenceEndsAt = nil
        let origin = Origin(rule: rule, message: message, digest: message.payload.digest, isReplay: message.isRetained)
        switch rule.read(message.payload, at: match, settings: context.settings, now: context.wall, memory: self) {
        case .parent(let isUp):
            if isUp && !origin.isReplay { quietUntil = context.now + rule.quiet }
            claims.parent(message.topic, isUp: isUp)
            tally.add(.used)
        case .reports(let reports): take(batch: reports, from: origin)
        case .field(let field, let report):
            var outcome = take([report], from: origin)
            let limit = context.settings.limits.positions
            if field.isCleared {
                gatherers[index].forget(field.device)
            } else if let whole = gatherers[index].add(
                field, on: message.topic, isReplay: origin.isReplay, limit: limit, at: context.now)
            {
                outcome = max(outcome, take(whole, by: rule))
            }
            tally.add(max(outcome, .used))
        }
    }

    private func take(_ whole: FieldGatherer.Whole, by rule: InputRule) -> Outcome {
        guard let match = rule.match(whole.topic) else { return .skipped }
        let reports = rule.reports(
            in: whole.fields, at: match, settings: context.settings, now: context.wall, memory: self)
        return take(
            reports,
            from: Origin(rule: rule, message: Publication(whole.topic, []), digest: 0, isReplay: whole.isReplay))
    }

    private func take(batch: [InputRule.Report], from origin: Origin) {
        let reports = (batch.count > 1 ? withoutCountedPresses(batch) : batch).inOrderOfTime(now: context.wall)
        guard reports.count > Self.reportsInSlice else { return tally.add(take(reports, from: origin)) }
        var outcome = Outcome.skipped
        context.hub.feed.inSlices(stride(from: 0, to: reports.count, by: Self.reportsInSlice)) { [self] start in
            let slice = reports[start...].prefix(Self.reportsInSlice)
            outcome = max(outcome, take(Array(slice), from: origin))
            if slice.endIndex == reports.count { tally.add(outcome) }
        }
    }

    private func take(_ reports: [InputRule.Report], from origin: Origin) -> Outcome {
        var outcome = Outcome.skipped
        var refusals: [Refusal] = []
        for report in reports {
            guard context.hub.exists(report.room) else {
                if !origin.isReplay { refusals.append(.noRoom(report.room)) }
                continue
            }
            var origin = origin
            origin.isReplay =
                origin.isReplay || report.readings.contains { isResentFix($0, in: report.room, digest: origin.digest) }
            guard context.hub.erasures.isEmpty || !isOfErasedUser(report, from: origin) else { continue }
            if !origin.isReplay, let speaker = report.speaker { claims.vouch(for: RoomUser(speaker, in: report.room)) }
            // A fix that is dropped must show as skipped, though it was a sign of life.
            let hasFix = report.readings.contains { $0.signal?.position != nil }
            for reading in report.readings {
                do {
                    let isUsed = try take(reading, of: report, from: origin)
                    if isUsed, !hasFix || reading.signal != nil { outcome = .used }
                } catch {
                    refusals.append(error)
                }
            }
        }
        guard let first = refusals.first else { return outcome }
        let reason =
            reports.count > 1 ? Refusal("\(refusals.count) of its records: \(first)", cause: first.cause) : first
        refuse(origin.message.topic, because: reason)
        return .refused
    }

    private func isOfErasedUser(_ report: InputRule.Report, from origin: Origin) -> Bool {
        guard let user = report.speaker ?? report.readings.lazy.compactMap(\.user).first else { return false }
        let key = RoomUser(user, in: report.room)
        guard origin.isReplay || positions.last(of: key) == nil && !claims.contains(key) else { return false }
        let isSignOfLife = report.readings.contains {
            origin.rule.signal(in: $0).map { $0.body != .presence(online: false) } == true
        }
        return context.hub.erasures.hides(
            key, in: origin.message, isReplay: origin.isReplay, isSignOfLife: isSignOfLife)
    }

    private func refuse(_ topic: String, because reason: Refusal) {
        tally.lastRefusal = (topic, reason.description, context.wall)
        handle.report(reason, on: topic)
    }

    /// Where a batch has a device's last press, that device's presses before it have been counted too.
    private func withoutCountedPresses(_ batch: [InputRule.Report]) -> [InputRule.Report] {
        var counted: Set<DeviceKey> = []
        let newestFirst = batch.reversed().map { report in
            var rest = report
            rest.readings.removeAll { reading in
                guard let press = reading.signal, press.kind == .like || press.kind == .reaction, let id = press.eventID
                else { return false }
                let device = DeviceKey(user: RoomUser(press.user, in: report.room), device: report.device)
                if notes[device.lastPressNote] == .string(id) { counted.insert(device) }
                return counted.contains(device)
            }
            return rest
        }
        return newestFirst.reversed()
    }

    private func isResentFix(_ reading: Reading, in room: RoomName, digest: Int) -> Bool {
        guard let fix = reading.signal, fix.time != nil, fix.position != nil,
            case let key = RoomUser(fix.user, in: room)
        else { return false }
        return !claims.contains(key) && positions.isResent(fix, of: key, digest: digest)
    }

    // MARK: Readings

    /// False if it was of no use.
    private func take(_ reading: Reading, of report: InputRule.Report, from origin: Origin) throws(Refusal) -> Bool {
        func key(_ user: UserID) -> RoomUser { RoomUser(user, in: report.room) }
        if !groups.isEmpty, let user = reading.user, groups[report.room]?.contains(user) == true { return false }
        switch reading {
        case .signal(let signal): return try take(signal, timeOfDay: nil, of: report, from: origin)
        case .partOfFix(let signal, let timeOfDay):
            return try take(signal, timeOfDay: timeOfDay, of: report, from: origin)
        case .signOfLife:
            guard !origin.isReplay, let presence = origin.rule.signal(in: reading) else { return false }
            return try take(presence, timeOfDay: nil, of: report, from: origin)
        case .doubt(let user): claims.doubt(key(user))
        case .cleared(let user):
            _ = positions.clear(key(user), device: report.device)
            claims.offline(key(user), device: report.device)
        case .name(let user, let name): remember(name, for: DeviceKey(user: key(user), device: report.device))
        case .dependency(let user, let root): claims.put(key(user), under: key(root))
        case .groups(let users):
            groups[report.room] = Set(users)
            for user in users where claims.contains(key(user)) { claims.offline(key(user)) }
        case .command(let topic, let payload):
            var command = Publication(topic, payload)
            command.qos = 0
            context.client(of: origin.rule.broker)?.publish(command)
        case .skipped: return false
        case .refused(let reason): throw reason
        case .flaw(let reason):
            let topic = origin.message.topic
            if !origin.isReplay, flaws.isDue(about: topic, at: context.now) {
                refuse(topic, because: reason)
            }
            return false
        }
        return true
    }

    private func take(_ signal: Signal, timeOfDay: Int?, of report: InputRule.Report, from origin: Origin)
        throws(Refusal) -> Bool
    {
        var signal = signal
        let key = RoomUser(signal.user, in: report.room)
        let rule = origin.rule
        let device = DeviceKey(user: key, device: report.device)
        if let name = signal.name { remember(name, for: device) } else if !names.isEmpty { signal.name = names[device] }
        switch signal.body {
        case .presence(online: false):
            claims.offline(key, device: report.device)
            if rule.format?.habits.hasRoots == true { claims.rootLost(key) }
        case .presence:
            // A timeout is for devices whose word cannot be relied on once it is old.
            guard !origin.isReplay || rule.timeout == nil else { return false }
            let isNew = !claims.contains(key)
            try claims.online(signal, of: key, device: report.device, timeout: rule.timeout)
            if isNew, origin.isReplay { claims.restorePosition(of: key) }
        case .like, .reaction: return press(signal, on: device, from: origin)
        case .location(nil): return positions.clear(key, device: report.device)
        case .location:
            guard !recentEvents.isRepeat(signal, in: key.room, at: context.now) else { return false }
            if signal.time == nil, timeOfDay == nil, !origin.isReplay {
                // Each a moment after the last, or whoever sorts them by time would lose their order.
                signal.time = context.hub.feed.timeOfOldBacklog.map { start in
                    max(
                        start,
                        Timestamp(milliseconds: (positions.last(of: key)?.fix.location.time?.milliseconds ?? 0) + 1))
                }
            }
            let source = InputPositions.Source(device: report.device, digest: origin.digest, timeOfDay: timeOfDay)
            return positions.take(
                signal, of: key, from: source, isReplay: origin.isReplay,
                needsMember: claims.contains(key) && !context.hub.locationRules(in: key.room).keeps)
        }
        return true
    }

    private func press(_ press: Signal, on device: DeviceKey, from origin: Origin) -> Bool {
        var press = press
        let room = device.user.room
        var note: String?
        if let id = press.eventID {
            let last = notes[device.lastPressNote]
            guard last != .string(id) else { return false }
            if !origin.isReplay {
                note = id
            } else if last == nil {
                notes[device.lastPressNote] = .string(id)
            }
            // Each of a user's buttons counts for itself.
            press.eventID = device.device.map { "\($0)/\(id)" } ?? id
        }
        // The note is written after the press is sent. Otherwise a leader that died between the two would make the next
        // one skip a press that was never sent.
        defer { if let note { notes.writeAtOnce(.string(note), at: device.lastPressNote) } }
        guard !origin.isReplay, context.now >= quietUntil else { return false }
        press.time = press.time ?? context.hub.feed.timeOfOldBacklog ?? context.wall
        press.eventID = press.eventID ?? context.hub.feed.eventID(about: "\(name) \(room) \(press.user)")
        guard !recentEvents.isRepeat(press, in: room, at: context.now) else { return false }
        handle.send(press, in: room)
        return true
    }

    private func remember(_ name: String, for device: DeviceKey) {
        guard names[device] != name, names[device] != nil || names.count < context.settings.limits.members else {
            return
        }
        names[device] = name.excerpt
        claims.rename(device.user, to: name.excerpt)
    }
}

extension Input: DeviceMemory {
    subscript(noteOn user: UserID) -> JSONValue? {
        get { notes[["device", user.text]] }
        set { notes[["device", user.text]] = newValue }
    }

    func lastPosition(of user: UserID, in context: FormatContext) -> Position? {
        guard let room = context.room else { return nil }
        return rules.lazy.compactMap { try? $0.renamed(user, [:]) }.compactMap { [positions] in
            positions.last(of: RoomUser($0, in: room))?.fix.location.position
        }.first
    }
}

extension Bytes {
    fileprivate var digest: Int {
        var hasher = Hasher()
        withUnsafeBytes { hasher.combine(bytes: $0) }
        return hasher.finalize()
    }
}
