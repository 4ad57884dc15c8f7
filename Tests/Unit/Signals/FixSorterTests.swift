import JSON
import Signals
import Testing
import Time

@Suite struct FixSorterTests {
    private let now = Timestamp(milliseconds: 1_800_000_000_000)
    private let van = RoomUser(UserID("van")!, in: .lobby)

    /// So many kilometres north, so many seconds ago.
    private func fix(_ kilometres: Double, age: Int?, accuracy: Int? = nil) -> Signal {
        var position = Position(lat: JSONNumber(kilometres / 111.195)!, lon: JSONNumber(5))
        position.accuracy = accuracy.map { JSONNumber($0) }
        var signal = Signal(.location(position), user: van.user)
        signal.time = age.map { Timestamp(milliseconds: now.milliseconds - $0 * 1000) }
        return signal
    }

    private func passing(_ fixes: [Signal], speed: Double? = nil, accuracy: Double? = nil) -> [Int] {
        var rules = LocationRules()
        (rules.maxSpeed, rules.maxAccuracy) = (speed, accuracy)
        var sorter = FixSorter()
        return sorter.sort(fixes, of: van, after: nil, under: rules, now: now).fresh.compactMap(fixes.firstIndex)
    }

    @Test("A jump is set aside, and the drive goes on")
    func jump() {
        #expect(
            passing(
                [fix(0, age: 40), fix(50, age: 30), fix(0.3, age: 20), fix(-50, age: 10), fix(0.6, age: 0)], speed: 70)
                == [0, 2, 4])
    }

    @Test("Three in a row that agree are believed, and three that do not are not")
    func believed() {
        #expect(
            passing([0, 50, 50.1, 50.2, 50.3].enumerated().map { fix($1, age: 100 - 10 * $0) }, speed: 70) == [0, 3, 4])
        #expect(passing([0, 50, 90, 130, 170].enumerated().map { fix($1, age: 100 - 10 * $0) }, speed: 70) == [0])
        #expect(
            passing((0..<4).map { fix(Double($0) / 10, age: 100 - 10 * $0, accuracy: 900) }, accuracy: 500) == [2, 3])
    }

    @Test("A batch is put in order of time, and a record with no time stays after those before it")
    func order() {
        let batch = [fix(1, age: 10), fix(2, age: 30), fix(3, age: nil), fix(4, age: 20), fix(5, age: -60)]
        #expect(batch.inOrderOfTime(now: now, \.time).compactMap(batch.firstIndex) == [1, 3, 0, 2, 4])
    }
}
