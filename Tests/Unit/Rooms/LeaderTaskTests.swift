import Rooms
import Signals
import Testing

@Test("A task runs while its gateway leads and its rule stays, and is told why it stops")
func leaderTasks() throws {
    final class Task: LeaderTask, RoomObserver {
        let note: (String) -> Void

        init(note: @escaping (String) -> Void) {
            self.note = note
            note("starts")
        }

        func hear(_ event: RoomEvent, in place: Place) { note("hears") }
        func stop(because reason: LeaderTaskEnd) { note("stops: \(reason)") }
    }

    let gateway = try MemoryGateway("version: 1", standing: .following)
    var story: [String] = []
    let tasks = gateway.hub.whileLeading(["a", "b"]) { rule in Task { story.append("\(rule) \($0)") } }
    try gateway.device("van", .like)
    gateway.become(.leading)
    tasks.rules = ["a", "c"]
    try gateway.device("van", .like)
    tasks.rules = ["a"]
    for standing in [Standing.unready, .leading, .stopping] { gateway.become(standing) }
    #expect(
        story == [
            "a starts", "b starts", "c starts", "b stops: ruleGone", "a hears", "c hears", "c stops: ruleGone",
            "a stops: leadLost", "a starts", "a stops: shutdown",
        ])
}
