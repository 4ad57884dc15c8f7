import Containers

/// Those who wait for word about a key, each for a limited time.
package final class Waiters<Key: Hashable, Word> {
    private final class Waiter: HashableByIdentity {
        let key: Key
        let finish: (Word?) -> Void

        init(for key: Key, finish: @escaping (Word?) -> Void) {
            self.key = key
            self.finish = finish
        }
    }

    private let scheduler: any Scheduler
    private var waiters = Groups<Key, Waiter>()
    private var deadlines = Deadlines<Waiter>()

    package init(on scheduler: any Scheduler) { self.scheduler = scheduler }

    package var count: Int { deadlines.count }

    /// `finish` is called once, and with nil if the time runs out.
    package func add(for key: Key, atMost patience: Seconds, then finish: @escaping (Word?) -> Void) {
        let waiter = Waiter(for: key, finish: finish)
        waiters.insert(waiter, under: key)
        deadlines.set(waiter, at: scheduler.now + patience)
    }

    package func finish(_ key: Key, with word: Word) { for waiter in waiters[key] { finish(waiter, with: word) } }

    package func tick() { while let waiter = deadlines.popExpired(at: scheduler.now) { finish(waiter, with: nil) } }

    private func finish(_ waiter: Waiter, with word: Word?) {
        waiters.remove(waiter, from: waiter.key)
        deadlines.cancel(waiter)
        waiter.finish(word)
    }
}
