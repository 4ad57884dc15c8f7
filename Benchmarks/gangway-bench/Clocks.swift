import Glibc
import Time

enum Clocks {
    static var now: Seconds { read(CLOCK_MONOTONIC) }

    static var generatorCPU: Seconds { read(CLOCK_PROCESS_CPUTIME_ID) }

    static func sleep(until time: Seconds) {
        if case let left = time - now, left > 0 { usleep(useconds_t(left * 1e6)) }
    }

    static func read(_ clock: clockid_t) -> Seconds {
        var time = timespec()
        clock_gettime(clock, &time)
        return Seconds(time.tv_sec) + Seconds(time.tv_nsec) / 1e9
    }
}

/// How long anything may make no progress before its trial fails.
let patience: Seconds = 30

func wait(for what: String, pausing microseconds: useconds_t = 5000, until condition: () throws -> Bool) throws {
    let deadline = Clocks.now + patience
    while try !condition() {
        guard Clocks.now < deadline else { throw Failure("waited \(Int(patience)) s for \(what)") }
        usleep(microseconds)
    }
}
