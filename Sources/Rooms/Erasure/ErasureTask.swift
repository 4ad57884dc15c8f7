import Containers
import Formats
import JSON
import MQTT
import Signals
import Text
import Time

/// Carries out each request to erase a user, from the start if the last leader has not finished it.
final class ErasureTask: LeaderTask {
    private final class Erasure {
        /// Nil until the tasks have had all that was sent before it.
        var retained: Set<String>?
    }

    /// For the user's endings to be delivered, and their devices' retained messages to be replayed.
    private static let settling: Seconds = 2
    private static let mostTopicsListed = 50

    private unowned let hub: Hub
    private let slicedWork: SlicedWork
    private var underWay: [RoomUser: Erasure] = [:]
    private var settled = Deadlines<RoomUser>()
    private var hasStopped = false

    private init(_ hub: Hub) {
        self.hub = hub
        slicedWork = hub.pacedWork()
        // The other tasks may not have started yet.
        slicedWork.later { [self] in slicedWork.forEach(hub.erasures.requests.walkKeys(), review) }
    }

    static func install(in hub: Hub) {
        let erasures = hub.erasures
        hub.whileLeading { [unowned hub] in
            let task = ErasureTask(hub)
            erasures.task = task
            return task
        }
    }

    func review(_ key: RoomUser) {
        guard hub.erasures.isUnderWay(key) else { return }
        // One that is asked for again begins again, since its user may have spoken meanwhile.
        let erasure = Erasure()
        underWay[key] = erasure
        settled.cancel(key)
        hub.feed.whenCurrent(about: key, in: slicedWork) { [self] in
            if underWay[key] === erasure { begin(erasure, of: key) }
        }
    }

    func hasBegun(_ key: RoomUser) -> Bool { underWay[key]?.retained != nil }

    func foundRetained(on topic: String, of key: RoomUser) {
        if underWay[key]?.retained?.count ?? 0 < Self.mostTopicsListed { underWay[key]?.retained?.insert(topic) }
    }

    func tick() {
        while let key = settled.popExpired(at: hub.scheduler.now) {
            hub.feed.whenCurrent(about: key, in: slicedWork) { [self, erasure = underWay[key]] in
                if underWay[key] === erasure { finish(key) }
            }
        }
    }

    func stop(because reason: LeaderTaskEnd) {
        hasStopped = true
        hub.erasures.task = nil
        slicedWork.cancelAll()
    }

    private func begin(_ erasure: Erasure, of key: RoomUser) {
        erasure.retained = []
        hub.erasures.setTombstone(of: key)
        // A backlog may have brought them back since the request was heard.
        hub.erasures.forget(key)
        hub.feed.hear(.task(.erasing(key.user)), in: .room(key.room))
        slicedWork.forEach(hub.zones.keys(in: key.room)) { [self] name in
            guard let zone = hub.zones[name], zone.zone.users?.contains(key.user) == true else { return }
            hub.zones.set(zone.without(key.user), for: name)
        }
        hub.backend.survey(key.room, for: key.user) { [self] found in
            guard !hasStopped, underWay[key] === erasure else { return }
            for message in found { delete(message, ifOf: key) }
            settled.set(key, at: hub.scheduler.now + Self.settling)
        }
    }

    private func finish(_ key: RoomUser) {
        guard let retained = underWay.removeValue(forKey: key)?.retained else { return }
        hub.feed.deliver(.task(.erased(key.user)), in: .room(key.room))
        hub.tables.sendWhatWaits()
        // '#' is a safe separator, because no topic name can contain it.
        let listed = UserProperty(name: Erasures.retainedProperty, value: retained.sorted().joined(separator: "#"))
        hub.erasures.requests.delete(key, saying: listed)
    }

    /// Deletes a retained signal if it is the user's. Other records are left to their tables.
    private func delete(_ message: Publication, ifOf key: RoomUser) {
        let levels = message.topic.fields(separatedBy: "/")
        guard levels.count > 1, let kind = levels[1] == LatePayload.name ? .location : Signal.Kind(rawValue: levels[1])
        else { return }
        var others: [Signal] = []
        if levels.count > 2 {
            guard TopicLevel.unescape(levels[2]).isExactly(key.user.text) else { return }
        } else {
            let document = try? JSONValue(fixes: message.payload, limits: hub.rules.appLimits)
            let signals = (document?.batch ?? document.map { [$0] } ?? []).compactMap {
                try? SignalPayload.read($0, as: kind, user: nil)
            }
            others = signals.filter { $0.user != key.user }
            guard others.count < signals.count else { return }
        }
        hub.backend.retain(.deletion(of: message.topic), in: nil, then: nil)
        // Those who shared its topic keep their positions, on topics of their own.
        for user in Set(others.map(\.user)) where kind == .location {
            guard let pin = hub.state(of: .room(key.room))?.position(of: user) else { continue }
            hub.backend.relay(.fix(pin, needsMember: false, isRenewal: true), in: key.room, from: nil)
        }
    }
}
