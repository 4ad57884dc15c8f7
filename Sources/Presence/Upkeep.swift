import Time

/// A node's work on whole tables, which is spread over turns.
final class Upkeep {
    /// Changes only what this gateway knows.
    let local: Chores
    /// Drops what is no longer heard. Nothing more is subscribed to until that is done, lest a stale rest pass for loaded.
    let forgetting: Chores
    /// These publish, no faster than the broker takes it. They are apart so that none waits for another.
    let renewals: Chores
    let sweeps: Chores
    private let scheduler: any Scheduler

    init(on scheduler: any Scheduler, gate: Gate) {
        self.scheduler = scheduler
        local = Chores(.presence, on: scheduler)
        forgetting = Chores(.presence, on: scheduler)
        renewals = Chores(.presence, on: scheduler, gate: gate)
        sweeps = Chores(.presence, on: scheduler, gate: gate)
    }

    var all: [Chores] { [local, forgetting, renewals, sweeps] }
    var now: Seconds { scheduler.now }
    var wall: Timestamp { scheduler.wall }
}
