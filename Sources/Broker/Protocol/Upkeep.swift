import Time

/// A node's work on whole tables, which is spread over turns.
final class Upkeep {
    /// Changes only what this gateway knows.
    let local: SlicedWork
    /// Drops what is no longer heard. Nothing more is subscribed to until that is done, or stale leftovers could pass
    /// for freshly loaded state.
    let forgetting: SlicedWork
    /// These publish, no faster than the broker takes it. They are apart so that none waits for another.
    let renewals: SlicedWork
    let sweeps: SlicedWork
    let claimCopies: SlicedWork
    let positionCopies: SlicedWork
    private let scheduler: any Scheduler

    init(on scheduler: any Scheduler, backpressure: Backpressure) {
        self.scheduler = scheduler
        local = SlicedWork(.presence, on: scheduler)
        forgetting = SlicedWork(.presence, on: scheduler)
        renewals = SlicedWork(.presence, on: scheduler, backpressure: backpressure)
        sweeps = SlicedWork(.presence, on: scheduler, backpressure: backpressure)
        claimCopies = SlicedWork(.presence, on: scheduler, backpressure: backpressure)
        positionCopies = SlicedWork(.presence, on: scheduler, backpressure: backpressure)
    }

    var all: [SlicedWork] { [local, forgetting, renewals, sweeps, claimCopies, positionCopies] }
    var now: Seconds { scheduler.now }
    var wall: Timestamp { scheduler.wall }
}
