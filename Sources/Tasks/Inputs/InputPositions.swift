import Containers
import Formats
import JSON
import Rooms
import Signals
import Time

/// Decides which of an input's fixes are news, and publishes those.
final class InputPositions {
    /// Where a user's last fix came from.
    struct Source {
        var device: String?
        /// Of the payload.
        var digest: Int
        /// For a fix that comes in parts.
        var timeOfDay: Int?
        fileprivate var heardAt: Seconds = 0
        /// When the device last sent that fix again.
        fileprivate var repeatedAt: Seconds?
        /// Its user's claim has been withdrawn since.
        fileprivate var hasEnded = false

        init(device: String?, digest: Int, timeOfDay: Int?) {
            self.device = device
            self.digest = digest
            self.timeOfDay = timeOfDay
        }
    }

    private static let pruning: Seconds = 600

    private let context: FleetContext
    private let handle: InputHandle
    private let slicedWork: SlicedWork
    private var sources = ShardedDictionary<RoomUser, Source>()
    /// Replayed fixes of users who have left, which count only if a retained `online` follows.
    private var held: [RoomUser: Signal] = [:]
    private var nextPruning: Seconds

    init(handle: InputHandle, context: FleetContext) {
        self.handle = handle
        self.context = context
        slicedWork = SlicedWork(.fleets, on: context.hub.scheduler)
        nextPruning = context.now + Self.pruning
    }

    /// It is not shown from the moment that its user's claim is withdrawn.
    func last(of key: RoomUser) -> KnownPosition? {
        var last = handle.lastPosition(of: key)
        if last?.fix.isShown == true, sources[key]?.hasEnded == true { last?.fix.isShown = false }
        return last
    }

    func lastRepeat(of key: RoomUser) -> Seconds? { sources[key]?.repeatedAt }

    func tick() {
        let now = context.now
        guard now >= nextPruning else { return }
        nextPruning = now + Self.pruning
        held = [:]
        slicedWork.forEach(ShardedDictionary.walkKeys { self.sources }) { [self] in
            if last(of: $0) == nil { sources[$0] = nil }
        }
    }

    func stop() { slicedWork.cancelAll() }

    /// A bridge between brokers sends what is retained again each time that it connects, with no mark of that. The very
    /// message with which a device left is no sign that it is back.
    func isResent(_ fix: Signal, of key: RoomUser, digest: Int) -> Bool {
        guard fix.time != nil, sources[key]?.digest ?? digest == digest else { return false }
        guard let last = last(of: key), !last.fix.isShown else { return false }
        return Verdict(of: fix, after: last.fix, now: context.wall) == .repeated
    }

    /// False if it changes nothing.
    func take(_ part: Signal, of key: RoomUser, from source: Source, isReplay: Bool, needsMember: Bool) -> Bool {
        let last = last(of: key)
        // It has come again, since the last leader died before it was acknowledged.
        if let number = context.hub.feed.origin?.number, let last, let cause = last.cause,
            cause.isAfter(number) || cause == number && part.saysTheSame(as: last.fix.location)
        {
            return false
        }
        guard let fix = whole(part, after: last?.fix.location, of: key, timeOfDay: source.timeOfDay) else {
            return false
        }
        switch Verdict(of: fix, after: last?.fix, ttl: context.settings.locationTTL, now: context.wall) {
        case .noFix: return false
        case .late:
            // The late fixes of a batch go first, so those of one that has come again have been sent.
            let hasComeAgain = last?.cause != nil && last?.cause == context.hub.feed.origin?.number
            guard !isReplay, !hasComeAgain else { return false }
            handle.report(late: fix, in: key.room)
            return true
        case .repeated where isReplay:
            if sources[key] == nil { remember(source, of: key) }
            return false
        case .repeated where last?.fix.isShown == true:
            return renew(fix, of: key, from: source, needsMember: needsMember)
        case .newest where isReplay && !needsMember && mayBeFromBeforeLeaving(fix, last):
            held[key] = fix
            return false
        case .newest, .renewal, .repeated:
            remember(source, of: key)
            if !held.isEmpty { held[key] = nil }
            handle.report(fix, in: key.room, needsMember: needsMember)
            return true
        }
    }

    func forget(_ key: RoomUser) {
        sources[key] = nil
        held[key] = nil
    }

    /// With a `device`, not the position that another of the user's devices gave.
    func clear(_ key: RoomUser, device: String?) -> Bool {
        guard last(of: key) != nil, device == nil || sources[key].map({ $0.device == device }) != false else {
            return false
        }
        sources[key] = nil
        held[key] = nil
        handle.clearPosition(of: key)
        return true
    }

    /// The user's claim is being withdrawn, and with it their position.
    func claimEnds(_ key: RoomUser) {
        guard last(of: key)?.fix.isShown == true else { return }
        sources[key, default: Source(device: nil, digest: 0, timeOfDay: nil)].hasEnded = true
    }

    /// Restores the position of a user whose claim was withdrawn only because their parent or broker was down.
    func claimReturned(_ key: RoomUser) {
        guard let last = last(of: key), last.needsMember, !last.fix.isShown else { return }
        sources[key]?.hasEnded = false
        var fix = held.removeValue(forKey: key) ?? last.fix.location
        fix.eventID = nil
        handle.report(fix, in: key.room, needsMember: true)
    }

    /// The user turns out to be online. Their claim may only have lapsed while no gateway was up.
    func claimReplayed(_ key: RoomUser) {
        if held[key] != nil || last(of: key)?.isEndOnRecord == false { claimReturned(key) }
    }

    /// A device that stands still is still there.
    private func renew(_ fix: Signal, of key: RoomUser, from source: Source, needsMember: Bool) -> Bool {
        let ttl = fix.ttl?.value ?? context.settings.locationTTL
        if ttl != nil || sources[key] == nil { remember(source, of: key) }
        sources[key]?.repeatedAt = context.now
        guard let ttl else { return false }
        var renewed = fix
        let age = fix.time.map { context.wall.seconds - $0.seconds } ?? 0
        if age > 1 { renewed.ttl = JSONNumber((age + ttl).rounded(.up)) }
        handle.report(renewed, in: key.room, needsMember: needsMember, isRenewal: true)
        return true
    }

    private func mayBeFromBeforeLeaving(_ fix: Signal, _ last: KnownPosition?) -> Bool {
        guard let last, last.needsMember, !last.fix.isShown else { return false }
        return fix.time == last.fix.location.time
    }

    /// Nil for a part of an earlier fix. Only some parts have a date, so within an hour the time of day decides.
    private func whole(_ part: Signal, after last: Signal?, of key: RoomUser, timeOfDay: Int?) -> Signal? {
        guard let timeOfDay, let last else { return part }
        let day = 86_400_000
        let source = sources[key].flatMap { context.now < $0.heardAt + 3600 ? $0 : nil }
        let recent = last.time.flatMap { context.wall.seconds < $0.seconds + 3600 ? $0 : nil }
        guard let lastTimeOfDay = source?.timeOfDay ?? recent.map({ $0.milliseconds % day }),
            part.time == nil || last.time == nil || part.time == last.time
        else { return part }
        let behind = (lastTimeOfDay - timeOfDay + day) % day
        return behind == 0 ? part.completed(by: last) : behind < 3_600_000 ? nil : part
    }

    private func remember(_ source: Source, of key: RoomUser) {
        guard sources[key] != nil || sources.count < context.settings.limits.positions else { return }
        var source = source
        source.heardAt = context.now
        sources[key] = source
    }
}
