import Testing

@testable import Presence

@Suite struct LoaderTests {
    private var loader = Loader(stageCount: 1)

    private mutating func fencesReturn(_ number: Int) -> [Loader.Action] {
        loader.fenceReturned(number, qos: 0, at: 0) + loader.fenceReturned(number, qos: 1, at: 0)
    }

    @Test("Absence counts only five seconds after a clean pass")
    mutating func clean() {
        #expect(loader.startedListening(at: 0) == [.startPass, .request(stage: 0, fence: 1)])
        #expect(fencesReturn(1) == [.finished(isComplete: true)])
        #expect(loader.tick(at: 4.9) == [])
        #expect(loader.tick(at: 5) == [.settled])
    }

    @Test("Three passes with losses end as incomplete, and never settle")
    mutating func lossy() {
        _ = loader.startedListening(at: 0)
        for pass in 1...3 {
            loader.lost(1, at: 0)
            #expect(
                fencesReturn(pass).last
                    == (pass < 3 ? .request(stage: 0, fence: pass + 1) : .finished(isComplete: false)))
        }
        #expect(loader.tick(at: 60) == [.startPass, .request(stage: 0, fence: 4)])
    }

    @Test("A large replay at QoS 0 is believed when a second pass finds nothing new")
    mutating func unnumbered() {
        _ = loader.startedListening(at: 0)
        for pass in 1...2 {
            for device in 0..<2000 { loader.replayedAtQoS0(topic: "\(device)") }
            #expect(fencesReturn(pass).last == (pass == 1 ? .request(stage: 0, fence: 2) : .finished(isComplete: true)))
        }
    }

    @Test("After a heavy loss the next pass is on a fresh connection")
    mutating func renewal() {
        _ = loader.startedListening(at: 0)
        loader.lost(50_000, at: 0)
        #expect(fencesReturn(1) == [.renewListener])
        #expect(loader.startedListening(at: 0) == [.startPass, .request(stage: 0, fence: 2)])
    }

    @Test("Packet ids count what was skipped, across their wrap")
    func sequence() {
        var sequence = PacketSequence()
        #expect(
            [1, 2, 5, 65_535, 1, 65_534, 2].map { sequence.missed(before: $0) } == [0, 0, 2, 65_529, 0, 65_532, 2])
    }
}
