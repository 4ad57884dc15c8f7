import Containers
import MQTT
import Rooms
import Signals
import Text
import Time

/// Finds out what the broker retains in a room, without anyone hearing those messages.
final class Surveys {
    private static let largestBatch = 256
    /// Rooms end one after another, and each would otherwise open a connection of its own.
    private static let linger: Seconds = 10

    private let session: Session
    /// A survey stays here until it is over, so one that loses its loader is begun again.
    private var waiting = Queue<(room: RoomName, filters: [String], finish: ([Publication]) -> Void)>()
    private var lastStart = -Seconds.infinity

    init(_ session: Session) { self.session = session }

    var isEmpty: Bool { waiting.isEmpty }
    var areRecent: Bool { session.now < lastStart + Self.linger }

    func add(_ room: RoomName, for user: UserID?, then finish: @escaping ([Publication]) -> Void) {
        let paths = user.map { TopicLevel.escape($0.text) }.map { ["+", "+/\($0)", "presence/\($0)/+"] } ?? ["#"]
        waiting.append((room, paths.map { session.topics.topic(below: "\(room)/\($0)") }, finish))
    }

    func start(with loader: Loader, then finish: @escaping () -> Void) {
        let topics = session.topics
        let batch = Array(waiting.prefix(Self.largestBatch))
        var found: [RoomName: [Publication]] = [:]
        lastStart = session.now
        let note = { (message: Publication) in
            guard let path = topics.path(of: message.topic), let room = topics.scopes(of: message.topic).first?.room
            else { return }
            if case .claim(_, _, .run) = try? topics.meaning(of: message.topic) { return }
            found[room, default: []].append(Publication(path, message.payload))
        }
        loader.start([Set(batch.flatMap(\.filters)).sorted()], hearing: note) { [self] _ in
            for _ in batch {
                guard let survey = waiting.popFirst() else { break }
                session.upkeep.local.later { survey.finish(found[survey.room] ?? []) }
            }
            finish()
        }
    }
}
