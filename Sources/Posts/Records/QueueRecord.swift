import JSON
import Rooms
import Signals
import Text

/// What a rule is known by when the file has changed. Both parts are fingerprints, since a URL may be a secret.
package struct QueueIdentity: Equatable {
    /// Of where it posts.
    let place: String
    /// Of what it posts.
    let subject: String

    /// A rule takes over the queue of one that has gone if it has the same `place`, or else the same `subject`.
    package init(place: [String], subject: [String]) {
        self.init(place: fingerprint(of: place, bytes: 6), subject: fingerprint(of: subject, bytes: 6))
    }

    fileprivate init(place: String, subject: String) {
        self.place = place
        self.subject = subject
    }

    /// For each of `present`, the index of the one among `former` whose queue it takes over.
    static func match(_ present: [Self], to former: [Self]) -> [Int?] {
        var matches = [Int?](repeating: nil, count: present.count)
        var taken: Set<Int> = []
        let likenesses: [(Self) -> String] = [{ $0.place + $0.subject }, { $0.place }, { $0.subject }]
        for likeness in likenesses {
            let free = former.indices.reversed().filter { !taken.contains($0) }
            var candidates = Dictionary(grouping: free) { likeness(former[$0]) }
            for index in present.indices where matches[index] == nil {
                guard let match = candidates[likeness(present[index])]?.popLast() else { continue }
                matches[index] = match
                taken.insert(match)
            }
        }
        return matches
    }
}

/// Which rule each queue belongs to, by the queue's id.
enum QueueRecord: RecordKind {
    static let filter = Tables.privateFolder + "queues/+"

    static func parts(of id: String) -> [String] { [id] }
    static func key(from parts: [String]) -> String { parts[0] }

    static func value(in payload: Bytes, at id: String, under rules: RoomRules) -> QueueIdentity? {
        guard let fields = try? JSONValue(parsing: payload) else { return nil }
        guard let place = fields["place"]?.string, let subject = fields["subject"]?.string else { return nil }
        return QueueIdentity(place: place, subject: subject)
    }

    static func payload(of identity: QueueIdentity, at id: String) -> Bytes {
        (["place": identity.place, "subject": identity.subject] as JSONObject).encoded()
    }

    /// Only bridge.yml makes them.
    static func limit(for id: String, under rules: RoomRules) -> TableLimit? { nil }
}
