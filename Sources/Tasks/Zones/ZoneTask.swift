import Containers
import Rooms
import Signals
import Text
import Time

/// The leader's judging of every position in a room with zones. It starts from the visits that the broker retains, so a
/// new leader repeats nothing, and it puts right whatever else changes them.
final class ZoneTask: LeaderTask, RoomObserver {
    /// One user who has a position in a room with zones, or a visit anywhere.
    private final class Track {
        /// As the table of visits has it.
        var visitor: Visitor
        var hasPosition = false { didSet { if !hasPosition { lastFix = nil } } }
        /// The last that this leader has judged. The room's may be older, when the listener has missed some.
        var lastFix: (body: Signal.Body, time: Timestamp?)?
        /// Set while what the broker retains may not agree with the position.
        var reviewAt: Seconds?

        init(inside: Set<ExactText>) { visitor = Visitor(inside: inside) }
    }

    /// For another leader's last crossings to arrive, before we find them missing.
    private static let settling: Seconds = 1
    /// A position that is not retained is unknown to a gateway that has just started, until its device sends the next.
    private static let waitForPositions: Seconds = 30

    private unowned let hub: Hub
    private var settings: ZoneSettings
    private let local: SlicedWork
    private let paced: SlicedWork
    private let startedAt: Seconds
    private var tracks = ShardedDictionary<RoomUser, Track>()
    private var reviews = Deadlines<RoomUser>()
    private var doubted = Deadlines<ZoneVisit>()
    private var isReviewing = false
    private var hasStopped = false

    init(_ settings: ZoneSettings, hub: Hub) {
        self.settings = settings
        self.hub = hub
        local = SlicedWork(.fleets, on: hub.scheduler)
        paced = hub.pacedWork()
        startedAt = hub.scheduler.now
        if !settings.isEmpty {
            local.forEach(walkPositions()) { [self] in if self.settings[$0.room] != nil { takeOver($0) } }
        }
        local.forEach(hub.walkZoneVisits()) { [self] in takeOver(RoomUser($0.crossing.user, in: $0.room)) }
    }

    func apply(_ fresh: ZoneSettings) {
        guard !fresh.isEmpty || !settings.isEmpty else { return }
        settings = fresh
        paced.forEach(walkPositions()) { [self] in if settings[$0.room] != nil { review($0, reason: .edited) } }
        paced.forEach(ShardedDictionary.walkKeys { self.tracks }) { [self] in
            if settings[$0.room] == nil { review($0, reason: .edited) }
        }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard let room = place.room else { return }
        switch event {
        case .moved(let location, _):
            guard let map = settings[room] else { return }
            let key = RoomUser(location.user, in: room)
            let track = track(of: key)
            guard !isOlderThanVisit(location, of: track, at: key) else { return }
            let dwellEnd = track.visitor.nextDwellEnd
            let crossings = track.visitor.judge(
                location, among: map, reason: track.hasPosition ? nil : .first, at: hub.scheduler.moment)
            track.hasPosition = true
            track.lastFix = (location.body, location.time)
            // The position of a backlog may have ended since, with nobody there to hear it.
            let isOfBacklog = hub.feed.origin?.since != nil
            if isOfBacklog { track.reviewAt = track.reviewAt ?? now + Self.settling }
            if !crossings.isEmpty || track.visitor.nextDwellEnd != dwellEnd || isOfBacklog {
                publish(crossings, of: track, at: key)
            }
        case .positionEnded(let user, _):
            let key = RoomUser(user, in: room)
            guard let track = tracks[key] else { return }
            track.hasPosition = false
            let time = hub.feed.timeOfOldBacklog ?? hub.scheduler.wall
            publish(track.visitor.leave(as: user, because: .ended, at: time), of: track, at: key)
        case .like, .reaction, .joined, .left, .zone, .doorEvent, .record, .subscribers, .stats, .seen, .announcement,
            .ended:
            break
        }
    }

    func tick() {
        local.drain(next: { [self] in doubted.popExpired(at: now) }, follow)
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
        hasStopped = true
        local.cancelAll()
        paced.cancelAll()
    }

    private var now: Seconds { hub.scheduler.now }

    /// Nobody knows the fix before a backlog's first, but a visit shows that one was at least as new as its entering.
    private func isOlderThanVisit(_ fix: Signal, of track: Track, at key: RoomUser) -> Bool {
        guard track.lastFix == nil, hub.feed.origin?.since != nil, let time = fix.time,
            time != hub.feed.timeOfOldBacklog
        else { return false }
        return track.visitor.inside.contains { zone in
            hub.visits[ZoneVisit(of: key.user, to: zone.text, in: key.room)]?.time.map { time < $0 } == true
        }
    }

    private func takeOver(_ key: RoomUser) {
        let track = track(of: key)
        track.hasPosition = location(of: key) != nil
        track.reviewAt = startedAt + Self.settling
        schedule(track, at: key)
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

    /// Judges a user as they stand, with no new position.
    private func review(_ key: RoomUser, reason: ZoneCrossing.Reason) {
        hub.feed.whenCurrent(about: key, in: paced) { [self] in reviewNow(key, reason: reason) }
    }

    private func reviewNow(_ key: RoomUser, reason: ZoneCrossing.Reason) {
        let track = track(of: key)
        track.reviewAt = nil
        let moment = hub.scheduler.moment
        guard let map = settings[key.room] else {
            track.hasPosition = false
            return publish(track.visitor.leave(as: key.user, because: .edited, at: moment.wall), of: track, at: key)
        }
        if var location = location(of: key) {
            if let last = track.lastFix {
                location.body = last.body
                location.time = last.time
            }
            track.hasPosition = true
            publish(track.visitor.judge(location, among: map, reason: reason, at: moment), of: track, at: key)
        } else if now < startedAt + Self.waitForPositions {
            track.reviewAt = startedAt + Self.waitForPositions
            schedule(track, at: key)
        } else {
            track.reviewAt = now + Self.waitForPositions
            schedule(track, at: key)
            hub.confirm(key) { [weak self] in self?.endVisits(of: key) }
        }
    }

    private func endVisits(of key: RoomUser) {
        guard !hasStopped, let track = tracks[key], location(of: key) == nil, hub.feed.isCurrent(about: key) else {
            return
        }
        track.reviewAt = nil
        track.hasPosition = false
        publish(track.visitor.leave(as: key.user, because: .ended, at: hub.scheduler.wall), of: track, at: key)
    }

    private func publish(_ crossings: [ZoneCrossing], of track: Track, at key: RoomUser) {
        if !crossings.isEmpty { hub.feed.checkpoint() }
        for var crossing in crossings {
            let visit = crossing.visit(in: key.room)
            crossing.eventID = eventID(of: crossing, after: hub.visits[visit], in: key.room)
            if !crossing.isInside || hub.visits.hasRoom(for: visit) {
                // Before it is recorded, since a leader that dies between the two then only makes the next repeat it.
                hub.feed.deliver(.zone(crossing), in: .room(key.room))
            } else {
                // The table is about to say that it is full.
                track.visitor.put(crossing.zone, isInside: false)
                track.reviewAt = now + Self.waitForPositions
            }
            hub.visits.record(crossing, in: key.room)
        }
        schedule(track, at: key)
    }

    /// A leaving may have no message behind it, so it is named after its entering.
    private func eventID(of crossing: ZoneCrossing, after entering: ZoneCrossing?, in room: RoomName) -> String {
        if !crossing.isInside, let entered = entering?.eventID { return TaskFeed.id(of: Bytes("left " + entered)) }
        return hub.feed.eventID(about: "\(room) \(crossing.user) \(crossing.zone)")
    }

    private func schedule(_ track: Track, at key: RoomUser) {
        let ends = [track.reviewAt, track.visitor.nextDwellEnd]
        reviews.set(key, at: ends.compactMap(\.self).min())
        if !track.hasPosition, !reviews.contains(key) { tracks[key] = nil }
    }

    private func track(of key: RoomUser) -> Track {
        if let track = tracks[key] { return track }
        let track = Track(inside: retainedZones(of: key))
        tracks[key] = track
        return track
    }

    private func retainedZones(of key: RoomUser) -> Set<ExactText> {
        let heard = hub.state(of: .room(key.room))?.zones(of: key.user) ?? []
        return Set(
            heard.filter { hub.visits[ZoneVisit(of: key.user, to: $0, in: key.room)] != nil }.map(ExactText.init))
    }

    private func location(of key: RoomUser) -> Signal? { hub.state(of: .room(key.room))?.position(of: key.user) }

    private func walkPositions() -> some Sequence<RoomUser> {
        hub.walkPresent().lazy.filter { $0.signal.kind == .location }.map { RoomUser($0.signal.user, in: $0.room) }
    }
}
