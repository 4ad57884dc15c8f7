import Testing

@testable import Pusher

@Suite("Cache misses") struct RecentMissesTests {
    @Test("A cache miss is news once in five seconds")
    func misses() {
        var misses = RecentMisses()
        #expect([0, 4.9, 5].map { misses.isNews(.named("orders"), at: $0) } == [true, false, true])
    }
}
