import Rooms
import Signals
import Testing
import Text
import Time

@testable import Posts

@Suite("The order and the form of waiting posts") struct FairQueueTests {
    private func post(_ number: Int, from sender: String, body: Bytes = []) -> Post {
        Post(number: number, madeAt: Timestamp(milliseconds: number), id: "ab", sender: ExactText(sender), body: body)
    }

    @Test("It agrees with a plain list", arguments: 0..<20)
    func againstList(seed: Int) {
        var random = SeededGenerator(seed: seed)
        var queue = FairQueue()
        var list: [Post] = []
        for number in 0..<600 {
            switch random.number(0...9) {
            case 0: #expect(queue.popFirst() == (list.isEmpty ? nil : list.removeFirst()))
            case 1...4:
                let weights = Dictionary(list.map { ($0.sender, $0.weight) }, uniquingKeysWith: +)
                let taken = queue.popFromBusiest()
                #expect(taken.flatMap { weights[$0.sender] } == weights.values.max())
                #expect(taken == list.first { $0.sender == taken?.sender })
                list.removeAll { $0 == taken }
            default:
                let body = Bytes(repeating: 0, count: random.pick([1, 1, 9000]))
                list.append(post(number, from: random.pick(["a", "a", "a", "b", "c", "\(number)"]), body: body))
                queue.append(list[list.count - 1])
            }
            #expect(queue.count == list.count && queue.first == list.first)
        }
    }

    @Test("A row is read as it was written, and one that is cut short is refused", arguments: 0..<20)
    func rows(seed: Int) throws {
        var random = SeededGenerator(seed: seed)
        let key = PostRecord.Key(queue: "q", row: "r")
        let posts = (1...3).map { post($0, from: random.awkwardText(), body: Bytes(random.awkwardText()) + [0xFF]) }
        let payload = PostRecord.payload(of: posts, at: key)
        #expect(payload.count <= posts.map(PostRecord.size).reduce(0, +))
        #expect(try PostRecord.value(in: payload, at: key, under: RoomRules(doors: [])) == posts)
        #expect(throws: Refusal.self) {
            try PostRecord.value(in: payload.dropLast(), at: key, under: RoomRules(doors: []))
        }
    }

    @Test(
        "A row that no gateway wrote is refused",
        arguments: ["{}", "1 1 ab -1 1\nxx", "1 1 a\rb 0 0\n\n", "1 1 ab 0 9\nx\n"])
    func badRows(payload: String) {
        let key = PostRecord.Key(queue: "q", row: "r")
        #expect(throws: Refusal.self) { try PostRecord.value(in: Bytes(payload), at: key, under: RoomRules(doors: [])) }
    }
}
