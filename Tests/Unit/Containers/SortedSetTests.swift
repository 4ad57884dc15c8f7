import Containers
import Testing

@Suite struct SortedSetTests {
    @Test("It reads as a sorted array does, from any element on", arguments: 1...5)
    func agreesWithSorting(seed: Int) {
        var random = SeededGenerator(seed: seed)
        var sorted = SortedSet<Int>()
        var plain: Set<Int> = []
        for step in 0..<12_000 {
            let number = Int.random(in: 0..<3000, using: &random)
            if step < 6000 ? step % 4 > 0 : step % 8 == 0 {
                sorted.insert(number)
                plain.insert(number)
            } else {
                sorted.remove(number)
                plain.remove(number)
            }
            guard step % 400 == 0 else { continue }
            #expect(Array(sorted.elements { $0 <= number }) == plain.filter { $0 > number }.sorted())
            #expect(sorted.count == plain.count)
        }
    }
}
