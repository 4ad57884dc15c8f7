import Time

/// A node's work on whole tables, which is spread over turns.
final class Upkeep {
    /// Changes only what this gateway knows.
    let local: Chores
    /// These publish, no faster than the broker takes it. They are apart so that none waits for another.
    let renewals: Chores
    let sweeps: Chores
    private let scheduler: any Scheduler

    init(on scheduler: any Scheduler, gate: Gate) {
        self.scheduler = scheduler
        local = Chores(.presence, on: scheduler)
        renewals = Chores(.presence, on: scheduler, gate: gate)
        sweeps = Chores(.presence, on: scheduler, gate: gate)
    }

    var all: [Chores] { [local, renewals, sweeps] }
    var now: Seconds { scheduler.now }
}
