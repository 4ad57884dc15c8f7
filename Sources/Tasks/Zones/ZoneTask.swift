import Containers
import Rooms
import Signals
import Text
import Time
import Zones

/// The leader's judging of every position in a room with zones. It starts from the visits that the broker retains, so a
/// new leader repeats nothing, and it puts right whatever else changes them.
final class ZoneTask: LeaderTask, RoomObserver {
    /// One user who has a position in a room with zones, or a visit anywhere.
    private final class Track {
        /// As the table of visits has it.
        var visitor: Visitor
        var hasPosition = false
        /// They have no history, and their visits end with their position.
        var isGuest = false
        /// The last that this leader has judged. The room's may be older, when the listener has missed some.
        var lastFix: Fix?
        /// How far earlier leaders had come. A pin that is older has taken the place of theirs while nobody led.
        var judgedUpTo: Timestamp?
        /// The user's history is next updated by a fix with this time or later, unless they cross a zone first.
        var nextNoting = -Seconds.infinity
        /// Set while what the broker retains may not agree with the position.
        var reviewAt: Seconds?

        init(_ visitor: Visitor, judgedUpTo: Timestamp?) {
            self.visitor = visitor
            self.judgedUpTo = judgedUpTo
        }

        func isLate(_ location: Signal) -> Bool {
            guard let judgedUpTo, let time = location.time else { return false }
            return time < judgedUpTo
        }
    }

    /// For another leader's last crossings to arrive, before we find them missing.
    private static let settling: Seconds = 1
    /// A position that is not retained is unknown to a gateway that has just started, until its device sends the next.
    private static let waitForPositions: Seconds = 30
    private static let longestSilence: Seconds = 30 * 86_400
    /// How often a history is told of fixes with dates, and of those without.
    private static let noting = (dated: Seconds(120), undated: Seconds(3600))

    let lateVisits: LateVisits
    private unowned let hub: Hub
    private let zones: RoomZones
    private let histories: ZoneHistories
    private let local: SlicedWork
    private let paced: SlicedWork
    private let startedAt: Seconds
    private var tracks = ShardedDictionary<RoomUser, Track>()
    private var trackedUsers = Groups<RoomName, UserID>()
    private var reviews = Deadlines<RoomUser>()
    private var doubted = Deadlines<ZoneVisit>()
    /// Rooms with a zone for everyone that has changed. Many such changes share one walk.
    private var edited = Deadlines<RoomName>()
    private var isReviewing = false
    private var hasStopped = false

    init(_ hub: Hub, lateFixes: RetainedTable<LateFixRecord>) {
        self.hub = hub
        zones = RoomZones(hub)
        histories = ZoneHistories(hub)
        lateVisits = LateVisits(hub, zones: zones, histories: histories, table: lateFixes)
        local = SlicedWork(.fleets, on: hub.scheduler)
        paced = hub.pacedWork()
        startedAt = hub.scheduler.now
        if !zones.isEmpty { local.forEach(walkPositions()) { [self] in if zones[$0.room] != nil { takeOver($0) } } }
        local.forEach(hub.walkZoneVisits()) { [self] in takeOver(RoomUser($0.crossing.user, in: $0.room)) }
    }

    private var now: Seconds { hub.scheduler.now }

    func hear(_ event: RoomEvent, in place: Place) {
        guard let room = place.room else { return }
        switch event {
        case .moved(let location, _): if let map = zones[room] { judge(location, in: room, among: map) }
        case .positionEnded(let user, _):
            let key = RoomUser(user, in: room)
            guard let track = tracks[key] else { return }
            track.hasPosition = false
            if track.isGuest { endVisits(of: key) } else { schedule(track, at: key) }
        case .task(.withdrawn(let user)):
            let key = RoomUser(user, in: room)
            endVisits(of: key)
            // That is how a wrong pin is put right, so no fix is late after it.
            if histories[key]?.judgedUpTo != nil { histories.change(key) { ($0.judgedUpTo, $0.place) = (nil, nil) } }
        case .task(.late(let fix)): lateVisits.add(fix, in: room)
        case .task(.erasing(let user)):
            let key = RoomUser(user, in: room)
            endVisits(of: key)
            lateVisits.drop(key)
            histories.delete(key)
        case .task(.roomEnded):
            for user in trackedUsers[room] { endVisits(of: RoomUser(user, in: room)) }
            lateVisits.dropAll(in: room)
            histories.deleteAll(in: room)
        case .like, .reaction, .joined, .left, .zone, .doorEvent, .record, .subscribers, .stats, .seen, .announcement,
            .task:
            break
        }
    }

    func tick() {
        lateVisits.write()
        lateVisits.tick()
        histories.write()
        local.drain(next: { [self] in doubted.popExpired(at: now) }, follow)
        while paced.isEmpty, let room = edited.popExpired(at: now) { review(trackedUsers[room], in: room) }
        guard !isReviewing else { return }
        isReviewing = true
        paced.drain { [self] in
            let due = reviews.popExpired(at: now)
            if let due { review(due, reason: .first) }
            isReviewing = due != nil
            return isReviewing
        }
    }

    func stop(because reason: LeaderTaskEnd) {
        if reason == .shutdown { histories.write() }
        hasStopped = true
        local.cancelAll()
        paced.cancelAll()
    }

    private func judge(_ location: Signal, in room: RoomName, among map: ZoneMap) {
        guard let position = location.position else { return }
        let key = RoomUser(location.user, in: room)
        let track = track(of: key)
        guard !track.isLate(location) else {
            track.hasPosition = true
            return lateVisits.add(location, in: room)
        }
        let fix = Fix(position, at: location.time)
        let dwellEnd = track.visitor.nextDwellEnd
        let passages = track.visitor.judge(
            fix, among: map, reason: track.hasPosition ? nil : .first, at: hub.scheduler.moment)
        track.hasPosition = true
        track.isGuest = location.isGuest
        track.lastFix = fix
        if !track.isGuest, fix.time != nil || !track.visitor.inside.isEmpty || !passages.isEmpty {
            noteInHistory(location, of: track, at: key, hasCrossed: !passages.isEmpty)
        }
        // The position of a backlog may have ended since, with nobody there to hear it.
        let isOfBacklog = hub.feed.origin?.since != nil
        if isOfBacklog { track.reviewAt = track.reviewAt ?? now + Self.settling }
        if !passages.isEmpty || track.visitor.nextDwellEnd != dwellEnd || isOfBacklog {
            publish(passages, of: track, at: key, isDated: fix.time != nil && fix.time != hub.feed.timeOfOldBacklog)
        }
    }

    private func noteInHistory(_ fix: Signal, of track: Track, at key: RoomUser, hasCrossed: Bool) {
        let time = (fix.time ?? hub.scheduler.wall).seconds
        guard hasCrossed || time >= track.nextNoting else { return }
        track.nextNoting = time + (fix.time == nil ? Self.noting.undated : Self.noting.dated)
        // Only a device's place is stored. An app's position is deleted when it ends, and must not live on in the
        // history.
        histories.heard(
            key, from: fix.time == hub.feed.timeOfOldBacklog ? nil : fix.time, at: fix.door == nil ? fix.position : nil)
    }

    // MARK: Changes to the zones and visits

    func followRules() {
        let hadZones = !zones.isEmpty
        zones.followRules()
        guard hadZones || !zones.isEmpty else { return }
        paced.forEach(walkPositions()) { [self] in
            if zones[$0.room] != nil, tracks[$0] == nil { review($0, reason: .edited) }
        }
        paced.forEach(ShardedDictionary.walkKeys { self.tracks }) { [self] in review($0, reason: .edited) }
    }

    func zoneChanged(_ key: ZoneRecord.Key) {
        guard !hasStopped else { return }
        for zone in zones.follow(key) {
            if let users = zone.users {
                review(users, in: key.room)
            } else if !edited.contains(key.room) {
                edited.set(key.room, at: now)
            }
        }
    }

    /// Another leader has written it, or somebody has deleted it.
    func visitChanged(_ visit: ZoneVisit, isByPerson: Bool) {
        guard !hasStopped else { return }
        let hasJudged = tracks[RoomUser(visit.user, in: visit.room)]?.lastFix != nil
        // A load races with our own writes, and is right again once those have come back.
        if hasJudged, !isByPerson { doubted.set(visit, at: now + Self.settling) } else { follow(visit) }
    }

    private func follow(_ visit: ZoneVisit) {
        let key = RoomUser(visit.user, in: visit.room)
        let track = track(of: key)
        let isInside = hub.visits[visit] != nil
        if track.visitor.inside.contains(ExactText(visit.zone)) != isInside || !track.hasPosition && isInside {
            track.visitor.put(visit.zone, isInside: isInside)
            track.reviewAt = track.reviewAt ?? now + Self.settling
        }
        schedule(track, at: key)
    }

    private func takeOver(_ key: RoomUser) {
        let track = track(of: key)
        track.hasPosition = location(of: key) != nil
        track.reviewAt = startedAt + Self.settling
        schedule(track, at: key)
    }

    // MARK: Judging users as they stand

    private func review(_ users: Set<UserID>, in room: RoomName) {
        paced.forEach(users) { [self] user in
            let key = RoomUser(user, in: room)
            if tracks[key] != nil { review(key, reason: .edited) }
        }
    }

    private func review(_ key: RoomUser, reason: ZoneCrossing.Reason) {
        hub.feed.whenCurrent(about: key, in: paced) { [self] in reviewNow(key, reason: reason) }
    }

    private func reviewNow(_ key: RoomUser, reason: ZoneCrossing.Reason) {
        let track = track(of: key)
        let moment = hub.scheduler.moment
        let location = location(of: key)
        track.reviewAt = nil
        guard let map = zones[key.room] else {
            track.hasPosition = false
            return publish(track.visitor.leave(because: .edited, at: moment.wall), of: track, at: key)
        }
        track.hasPosition = location != nil
        track.isGuest = location?.isGuest ?? track.isGuest
        let pin = location.flatMap { track.lastFix ?? believedFix(of: $0, at: key) }
        if silenceEnd(of: key).map({ $0 <= now }) == true {
            endVisits(of: key)
            histories.change(key) { $0.isSilent = true }
        } else if let fix = pin ?? (track.visitor.nextDwellEnd == nil ? nil : track.lastFix) {
            let passages = track.visitor.judge(fix, among: map, reason: reason, at: moment)
            // A visit that has no history would be taken for a guest's.
            if !track.isGuest, !track.visitor.inside.isEmpty, histories[key] == nil { histories.heard(key, from: nil) }
            publish(passages, of: track, at: key)
        } else if histories[key] != nil || track.visitor.inside.isEmpty {
            publish(
                track.visitor.leave(because: .edited, at: moment.wall) { map[$0]?.counts(key.user) == true }, of: track,
                at: key)
        } else {
            endVisitsIfGone(of: track, at: key)
        }
    }

    /// For a pin that was only loaded. A late fix or a jump may have taken the true one's place while nobody led.
    private func believedFix(of pin: Signal, at key: RoomUser) -> Fix? {
        let known = histories[key]?.lastFix(of: key.user)
        var sorter = FixSorter()
        let outcome = sorter.sort(
            [pin], of: key, after: known, under: hub.locationRules(in: key.room), now: hub.scheduler.wall)
        if !outcome.late.isEmpty, let truth = known?.location, truth.position != nil {
            InputHandle(named: "zones", in: hub).report(truth, in: key.room, needsMember: false, isRenewal: true)
        }
        return outcome.fresh.first?.position.map { Fix($0, at: pin.time) }
    }

    /// For someone with no position and no history: a guest who went while nobody led.
    private func endVisitsIfGone(of track: Track, at key: RoomUser) {
        let isDue = now >= startedAt + Self.waitForPositions
        track.reviewAt = (isDue ? now : startedAt) + Self.waitForPositions
        schedule(track, at: key)
        guard isDue else { return }
        hub.confirm(key) { [weak self] in
            guard let self, !hasStopped, location(of: key) == nil, histories[key] == nil, hub.feed.isCurrent(about: key)
            else { return }
            endVisits(of: key)
        }
    }

    private func endVisits(of key: RoomUser) {
        guard let track = tracks[key] else { return }
        (track.hasPosition, track.lastFix, track.reviewAt) = (false, nil, nil)
        let time = hub.feed.timeOfOldBacklog ?? hub.scheduler.wall
        publish(track.visitor.leave(because: .ended, at: time), of: track, at: key)
    }

    // MARK: Crossings

    private func publish(_ passages: [Visitor.Passage], of track: Track, at key: RoomUser, isDated: Bool = false) {
        if !passages.isEmpty { hub.feed.checkpoint() }
        for passage in passages {
            let visit = passage.crossing.visit(in: key.room)
            let entering = hub.visits[visit]
            var crossing = passage.crossing.isInside ? passage.crossing : passage.crossing.following(entering)
            let id =
                crossing.isInside
                ? (isDated ? crossing.id(in: key.room) : nil) : ZoneCrossing.id(ofLeavingAfter: entering)
            crossing.eventID = id ?? hub.feed.eventID(about: "\(key.room) \(key.user) \(crossing.zone)")
            if !crossing.isInside || hub.visits.hasRoom(for: visit) {
                // The crossing is delivered before it is recorded. If the leader dies between the two, the next one
                // repeats it and it is not lost.
                hub.feed.deliver(.zone(crossing), in: .room(key.room))
                if !track.isGuest, histories[key] != nil { histories.note(passage, of: key) }
            } else {
                // The table is about to say that it is full.
                track.visitor.put(crossing.zone, isInside: false)
                track.reviewAt = now + Self.waitForPositions
            }
            hub.visits.record(crossing, in: key.room)
        }
        schedule(track, at: key)
    }

    private func schedule(_ track: Track, at key: RoomUser) {
        let isInside = !track.visitor.inside.isEmpty
        let ends = [track.reviewAt, track.visitor.nextDwellEnd, isInside ? silenceEnd(of: key) : nil]
        reviews.set(key, at: ends.compactMap(\.self).min())
        guard !track.hasPosition, !isInside, !reviews.contains(key) else { return }
        tracks[key] = nil
        trackedUsers.remove(key.user, from: key.room)
    }

    private func silenceEnd(of key: RoomUser) -> Seconds? {
        histories[key].map { now + $0.heardAt.seconds + Self.longestSilence - hub.scheduler.wall.seconds }
    }

    private func track(of key: RoomUser) -> Track {
        if let track = tracks[key] { return track }
        let heard = hub.state(of: .room(key.room))?.zones(of: key.user) ?? []
        let retained = heard.compactMap { hub.visits[ZoneVisit(of: key.user, to: $0, in: key.room)] }
        // A leader may have died after it recorded an entry, and before it wrote the history.
        let entries = retained.filter { $0.reason != .edited }.compactMap(\.time).filter { $0 <= hub.scheduler.wall }
        let track = Track(
            Visitor(key.user, inside: Set(retained.map { ExactText($0.zone) })),
            judgedUpTo: (entries + [histories[key]?.judgedUpTo].compactMap(\.self)).max())
        tracks[key] = track
        trackedUsers.insert(key.user, under: key.room)
        return track
    }

    private func location(of key: RoomUser) -> Signal? { hub.state(of: .room(key.room))?.position(of: key.user) }

    private func walkPositions() -> some Sequence<RoomUser> {
        hub.walkPresent().lazy.filter { $0.signal.kind == .location }.map { RoomUser($0.signal.user, in: $0.room) }
    }
}
