import BrokerProtocol
import Containers
import Formats
import JSON
import MQTT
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
        /// Of the last fix that had one.
        fileprivate var date: Timestamp?
        /// Its user's claim has been withdrawn since.
        fileprivate var hasEnded = false

        init(device: String?, digest: Int, timeOfDay: Int?) {
            self.device = device
            self.digest = digest
            self.timeOfDay = timeOfDay
        }
    }

    /// The least time for which a position that we published is remembered, while it comes back.
    private static let echoDelay: Seconds = 1
    private static let pruning: Seconds = 600

    private let context: FleetContext
    private let slicedWork: SlicedWork
    private var sources = ShardedDictionary<RoomUser, Source>()
    /// Nil for one that was cleared.
    private var published: (lately: [RoomUser: KnownPosition?], before: [RoomUser: KnownPosition?]) = ([:], [:])
    private var nextForgetting: Seconds = 0
    private var nextPruning: Seconds

    init(context: FleetContext) {
        self.context = context
        slicedWork = SlicedWork(.fleets, on: context.hub.scheduler)
        nextPruning = context.now + Self.pruning
    }

    func last(of key: RoomUser) -> KnownPosition? {
        published.lately[key] ?? published.before[key] ?? context.retained.lastPosition(of: key)
    }

    func lastRepeat(of key: RoomUser) -> Seconds? { sources[key]?.repeatedAt }

    func tick() {
        let now = context.now
        if now >= nextForgetting, context.backpressure.hasRoom || now >= nextForgetting + Timing.outboxWait {
            published = ([:], published.lately)
            nextForgetting = now + Self.echoDelay
        }
        guard now >= nextPruning else { return }
        nextPruning = now + Self.pruning
        slicedWork.forEach(ShardedDictionary.walkKeys { self.sources }) { [self] in
            if last(of: $0) == nil { sources[$0] = nil }
        }
    }

    func stop() { slicedWork.cancelAll() }

    /// A bridge between brokers sends what is retained again each time that it connects, with no mark of that. The very
    /// message with which a device left is no sign that it is back.
    func isResent(_ fix: Signal, of key: RoomUser, digest: Int) -> Bool {
        guard fix.time != nil, let last = last(of: key), !isShown(last, of: key) else { return false }
        return fix.novelty(after: last.location) == .repeated && sources[key].map { $0.digest == digest } != false
    }

    /// False if it changes nothing.
    func take(_ part: Signal, of key: RoomUser, from source: Source, isReplay: Bool, needsMember: Bool) -> Bool {
        let last = last(of: key)
        guard var fix = whole(part, after: last?.location, of: key, timeOfDay: source.timeOfDay) else { return false }
        let ttl = fix.ttl?.value ?? context.settings.locationTTL
        var source = source
        source.date = sources[key]?.date ?? last?.location.time
        if let time = fix.time {
            guard time >= source.date ?? time || last == nil else { return false }
            source.date = time
        }
        var isRestated = false
        if let last {
            let isShown = isShown(last, of: key)
            let age = fix.time.map { context.wall.seconds - $0.seconds } ?? 0
            switch fix.novelty(after: last.location) {
            case .older: return false
            case .repeated where isReplay:
                if sources[key] == nil { remember(source, of: key) }
                return false
            case .changed
            where isReplay && !isShown && last.needsMember && !needsMember && fix.time == last.location.time:
                // Nothing says that it is newer than its user's leaving. Their retained `online` may follow.
                published.lately[key] = KnownPosition(fix, isShown: false, needsMember: true)
                return false
            case .repeated where isShown:
                // A device that stands still is still there.
                source.repeatedAt = context.now
                guard let ttl else {
                    if sources[key] == nil { remember(source, of: key) }
                    sources[key]?.repeatedAt = context.now
                    return false
                }
                if age > 1 { fix.ttl = JSONNumber((age + ttl).rounded(.up)) }
                isRestated = true
            case .repeated, .renewed, .changed: if isShown, age >= ttl ?? .infinity { return false }
            }
        }
        remember(source, of: key)
        publish(fix, of: key, needsMember: needsMember, isRestated: isRestated)
        return true
    }

    /// With a `device`, not the position that another of the user's devices gave.
    func clear(_ key: RoomUser, device: String?) -> Bool {
        guard last(of: key) != nil, device == nil || sources[key].map({ $0.device == device }) != false else {
            return false
        }
        sources[key] = nil
        published.lately[key] = .some(nil)
        context.client.publish(.deletion(of: context.topics.signal(.location, key.room, key.user)))
        return true
    }

    /// The user's claim is being withdrawn, and with it their position.
    func claimEnds(_ key: RoomUser) {
        guard let last = last(of: key), isShown(last, of: key) else { return }

        sources[key, default: Source(device: nil, digest: 0, timeOfDay: nil)].hasEnded = true
    }

    /// The user is back without having been away themselves.
    func claimReturned(_ key: RoomUser) {
        guard let last = last(of: key), last.needsMember, !isShown(last, of: key) else { return }
        sources[key]?.hasEnded = false
        var fix = last.location
        fix.eventID = nil
        publish(fix, of: key, needsMember: true, isRestated: false)
    }

    private func isShown(_ last: KnownPosition, of key: RoomUser) -> Bool {
        last.isShown && sources[key]?.hasEnded != true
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

    private func publish(_ fix: Signal, of key: RoomUser, needsMember: Bool, isRestated: Bool) {
        published.lately[key] = KnownPosition(fix, isShown: true, needsMember: needsMember)
        let publication = context.topics.publication(ofDevice: fix, in: key.room, needsMember: needsMember)
        context.client.publish(isRestated ? publication.restated() : publication)
    }
}
