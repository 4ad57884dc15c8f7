import Net
import Testing
import Text

@testable import EngineIO

struct PollQueueTests {
    @Test("A packet replaces the queued one with its key, wherever polls and heartbeats have moved that")
    func replacement() {
        let group = BroadcastGroup()
        let (van, bus) = (ReplacementKey(ExactText("van"), from: group), ReplacementKey(ExactText("bus"), from: group))
        func packet(_ text: String) -> EnginePacket { .message(.text(Bytes(text))) }
        var queue = PollQueue()
        queue.append(packet("van 1"), replacing: van)
        queue.append(packet("bus 1"), replacing: bus)
        #expect(queue.take(atMost: 1) == [packet("van 1")])
        queue.append(.ping())
        queue.append(packet("van 2"), replacing: van)
        queue.append(packet("bus 22"), replacing: bus)
        queue.stopReplacing(from: ObjectIdentifier(group))
        queue.append(packet("van 3"), replacing: van)
        #expect(queue.take(atMost: .max) == [.ping(), packet("bus 22"), packet("van 2"), packet("van 3")])
        #expect(queue.bytes == 0)
    }
}
