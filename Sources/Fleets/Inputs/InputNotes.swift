import Containers
import JSON
import MQTT
import Text
import Time

/// What an input must know across a restart or a change of leader. It is retained on our broker, and forgotten a month
/// after its last use.
final class InputNotes {
    private struct Note {
        var value: JSONValue?
        var writtenAt = -Seconds.infinity
    }

    private static let lease: Seconds = 30 * 86_400
    private static let renewal: Seconds = 86_400

    private let input: String
    private let context: FleetContext
    private let chores: Chores
    /// By topic. These are newer than what the broker has told us.
    private var notes = ShardedDictionary<ExactText, Note>()
    private var expiries = Deadlines<ExactText>()
    private var unwritten: Set<ExactText> = []

    init(of input: String, context: FleetContext) {
        self.input = input
        self.context = context
        chores = context.pacedChores()
    }

    subscript(path: [String]) -> JSONValue? {
        get {
            let topic = ExactText(context.topics.note([input] + path))
            guard let note = notes[topic] else {
                let stored = context.retained.note(on: topic.text).flatMap { try? JSONValue(parsing: $0) }
                if stored != nil { store(stored, on: topic) }
                return stored
            }
            if note.value != nil, context.now > note.writtenAt + Self.renewal { unwritten.insert(topic) }
            return note.value
        }
        set { if newValue != self[path] { store(newValue, on: ExactText(context.topics.note([input] + path))) } }
    }

    /// Ahead of whatever is published next, unless the broker is behind.
    func flush() { if context.gate.isOpen { while let topic = unwritten.popFirst() { write(topic) } } }

    /// A note that changes often is written once a tick.
    func tick() {
        chores.drain { [self] in expiries.popExpired(at: context.now).map { notes[$0] = nil } != nil }
        if chores.isEmpty { chores.drain { [self] in unwritten.popFirst().map(write) != nil } }
    }

    func stop() {
        chores.cancelAll()
        unwritten.forEach(write)
    }

    private func store(_ value: JSONValue?, on topic: ExactText) {
        let hasRoom = max(notes.count, context.retained.noteCount) < context.settings.limits.members
        guard hasRoom || notes[topic] != nil || context.retained.note(on: topic.text) != nil else { return }
        notes[topic] = Note(value: value, writtenAt: context.now)
        unwritten.insert(topic)
    }

    private func write(_ topic: ExactText) {
        guard let note = notes[topic] else { return }
        notes[topic]?.writtenAt = context.now
        // A deletion is remembered until it has surely come back.
        expiries.set(topic, at: context.now + (note.value == nil ? 60 : Self.lease))
        context.client.publishState(
            Publication(topic.text, note.value?.encoded() ?? [], retained: true, expiry: Int(Self.lease)))
    }
}
