import Containers
import MQTT
import Rooms
import Signals
import Text
import Time

/// Finds out which topics the broker retains in a room, without anyone hearing their messages.
final class Surveys {
    private static let largestBatch = 256
    /// Rooms end one after another, and each would otherwise open a connection of its own.
    private static let linger: Seconds = 10

    private let session: Session
    /// A survey stays here until it is over, so one that loses its loader is begun again.
    private var waiting = Queue<(room: RoomName, finish: ([String]) -> Void)>()
    private var lastStart = -Seconds.infinity

    init(_ session: Session) { self.session = session }

    var isEmpty: Bool { waiting.isEmpty }
    var areRecent: Bool { session.now < lastStart + Self.linger }

    func add(_ room: RoomName, then finish: @escaping ([String]) -> Void) { waiting.append((room, finish)) }

    func start(with loader: Loader, then finish: @escaping () -> Void) {
        let topics = session.topics
        let rooms = waiting.prefix(Self.largestBatch).map(\.room)
        var found = Groups<RoomName, ExactText>()
        lastStart = session.now
        let note = { (message: Publication) in
            guard let path = topics.path(of: message.topic), let room = topics.scopes(of: message.topic).first?.room
            else { return }
            if case .claim(_, _, .run) = try? topics.meaning(of: message.topic) { return }
            found.insert(ExactText(path), under: room)
        }
        loader.start([Set(rooms).map { topics.filter(for: .place(.room($0))) }], hearing: note) { [self] _ in
            for _ in rooms {
                guard let survey = waiting.popFirst() else { break }
                session.upkeep.local.later { survey.finish(found[survey.room].map(\.text)) }
            }
            finish()
        }
    }
}
