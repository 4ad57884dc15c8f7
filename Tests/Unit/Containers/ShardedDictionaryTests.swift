import Testing

@testable import Containers

@Suite struct ShardedDictionaryTests {
    @Test("It agrees with a plain dictionary before it splits, and after", arguments: [100, 10_000])
    func agreesWithDictionary(keys: Int) {
        var random = SeededGenerator(seed: 5)
        var (sharded, plain) = (ShardedDictionary<Int, Int>(), [Int: Int]())
        for step in 0..<20_000 {
            let key = random.number(1...keys)
            switch random.number(0...3) {
            case 0: (sharded[key], plain[key]) = (step, step)
            case 1: #expect(sharded.updateValue(step, forKey: key) == plain.updateValue(step, forKey: key))
            case 2: #expect(sharded.removeValue(forKey: key) == plain.removeValue(forKey: key))
            default:
                sharded[key, default: 7] += 1
                plain[key, default: 7] += 1
            }
            #expect(sharded[key] == plain[key])
        }
        #expect(sharded.count == plain.count)
        #expect(sharded.values.sorted() == plain.values.sorted())
        #expect(Dictionary(uniqueKeysWithValues: sharded.map { ($0, $1) }) == plain)
        #expect(sharded.shards.allSatisfy { $0.count <= 200 })

        for key in plain.keys { sharded[key] = nil }
        #expect(sharded.isEmpty)
    }
}
