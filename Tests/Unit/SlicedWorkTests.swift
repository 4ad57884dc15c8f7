import Containers
import Testing
import Time

@Suite("Work that is spread over turns")
struct SlicedWorkTests {
    private let scheduler = ManualScheduler()

    init() { (scheduler.itemsAtOnce, scheduler.stepsInSlice) = (2, 4) }

    @Test("A few items are done at once, and jobs then take turns")
    func takingTurns() {
        var done: [Int] = []
        let slicedWork = SlicedWork(.presence, on: scheduler)
        slicedWork.forEach(0..<6) { done.append($0) }
        slicedWork.forEach(10..<16) { done.append($0) }
        #expect(done == [0, 1, 10, 11])
        scheduler.finishTurn()
        #expect(done.suffix(4) == [2, 12, 3, 13])
        while scheduler.finishTurn() {}
        #expect(done.count == 12 && slicedWork.isEmpty)
    }

    @Test("A job of a million steps needs no deeper a stack than one of ten")
    func longJob() {
        var done = 0
        scheduler.stepsInSlice = 10_000
        SlicedWork(.presence, on: scheduler).forEach(0..<1_000_000) { _ in done += 1 }
        while scheduler.finishTurn() {}
        #expect(done == 1_000_000)
    }

    @Test("A closed gate holds work back, but for what it lets through")
    func backpressure() {
        var done = 0
        let backpressure = Backpressure()
        backpressure.hasRoom = false
        let slicedWork = SlicedWork(.fleets, on: scheduler, backpressure: backpressure)
        slicedWork.forEach(0..<20) { _ in done += 1 }
        while scheduler.finishTurn() {}
        #expect(done == 0)
        backpressure.letThrough(steps: 5)
        while scheduler.finishTurn() {}
        #expect(done == 5)
        backpressure.hasRoom = true
        while scheduler.finishTurn() {}
        #expect(done == 20)
    }

    @Test("A job that cancels all does not go on itself")
    func cancelling() {
        var done = 0
        let slicedWork = SlicedWork(.fleets, on: scheduler)
        slicedWork.forEach(0..<20) {
            done += 1
            if $0 == 3 { slicedWork.cancelAll() }
        }
        while scheduler.finishTurn() {}
        #expect(done == 4)
    }

    @Test("A walk brings each lasting key once, while the table grows past splitting", arguments: [10, 2048, 5000])
    func walking(size: Int) {
        var table = ShardedDictionary<Int, Bool>()
        for key in 0..<size { table[key] = true }
        var seen: [Int] = []
        for key in ShardedDictionary.walkKeys(of: { table }) where key < size {
            seen.append(key)
            table[size + key] = true
        }
        #expect(seen.sorted() == Array(0..<size))
    }

    @Test("A copy of a walk goes on from the same place, and leaves the other where it was", arguments: [10, 5000])
    func copying(size: Int) {
        var table = ShardedDictionary<Int, Bool>()
        for key in 0..<size { table[key] = true }
        var walk = KeyWalk { table }
        let beginning = (0..<size / 2).compactMap { _ in walk.next() }
        for _ in 0..<2 { #expect((beginning + Array(IteratorSequence(walk))).sorted() == Array(0..<size)) }
    }
}
