import JSON
import MQTT
import Rooms
import Text
import Time

/// Decides whether a gateway may begin a run, from the heartbeats on its root and the app that the root has on record.
///
/// It comes before the run because a heartbeat of ours would make the others count on us.
package struct RootCheck {
    /// A conflict holds until this time, unless it is heard of again.
    private struct Sighting {
        let conflict: RootConflict
        var end: Seconds
    }

    package let identity: RootIdentity
    private let topics: Topics
    private var strangers: [RunID: Sighting] = [:]
    private var record: Sighting?

    package init(_ identity: RootIdentity, topics: Topics) {
        self.identity = identity
        self.topics = topics
    }

    /// What it must hear, with what is retained there.
    package var filters: [String] { [topics.heartbeats, topics.appRecord] }

    package var conflict: RootConflict? { record?.conflict ?? strangers.min { $0.key < $1.key }?.value.conflict }

    /// The broker may have restarted and forgotten everything. Whoever had the root gets time to come back first.
    package mutating func connected(at now: Seconds) {
        let earliest = now + Timing.settling
        strangers = strangers.mapValues { Sighting(conflict: $0.conflict, end: max($0.end, earliest)) }
        if record?.end == .infinity { record?.end = earliest }
    }

    /// For what a run has found, which on a cluster may be retained on a node that this check does not hear.
    package mutating func note(_ conflict: RootConflict, at now: Seconds) {
        let sighting = Sighting(conflict: conflict, end: now + Timing.silence)
        if let run = conflict.run { strangers[run] = sighting } else { record = sighting }
    }

    package mutating func heard(_ message: Publication, at now: Seconds) {
        if message.topic == topics.appRecord {
            let conflict = identity.conflict(withRecord: AppRecord.id(in: message.payload))
            record = conflict.map { Sighting(conflict: $0, end: .infinity) }
        } else if case .heartbeat(let run) = try? topics.meaning(of: message.topic) {
            heard(heartbeat: message, of: run, at: now)
        }
    }

    /// Gives the deletions of the heartbeats whose runs are over. One that a bridge has brought may never expire.
    package mutating func timePassed(to now: Seconds) -> [Publication] {
        if let end = record?.end, end <= now { record = nil }
        let over = strangers.filter { $0.value.end <= now }.keys
        for run in over { strangers[run] = nil }
        return over.map { .deletion(of: topics.heartbeat($0)) }
    }

    private mutating func heard(heartbeat: Publication, of run: RunID, at now: Seconds) {
        guard !heartbeat.payload.isEmpty else {
            // It may have lost only its connection, and be back as another run.
            strangers[run]?.end = now + Timing.settling
            return
        }
        guard let conflict = identity.conflict(with: try? JSONValue(parsing: heartbeat.payload), of: run) else {
            return
        }
        // What is left of its expiry shows how long a retained one has been silent already.
        let left = min(heartbeat.expiry.map(Seconds.init) ?? .infinity, Timing.silence)
        strangers[run] = Sighting(conflict: conflict, end: max(now + left, strangers[run]?.end ?? now))
    }
}
