import Time

/// Runs a node's work in steps. Within one, its parts only decide, and what they have decided is carried out at its end.
/// So no part is called back while it is at work.
final class Steps {
    let decisions = Decisions()
    var carryOut: (Decisions.Decision) -> Void = { _ in }
    /// Called whenever nothing is left to carry out, and says whether it has done more.
    var onIdle: () -> Bool = { false }
    var onEnd: () -> Void = {}
    /// The clocks, as read at the start of the present step.
    private(set) var moment: Moment
    private let scheduler: any Scheduler
    private var isScheduled = false
    private var isCarryingOut = false

    init(on scheduler: any Scheduler) {
        self.scheduler = scheduler
        moment = scheduler.moment
    }

    var now: Seconds { moment.now }

    /// Carries out what `body` decides before it returns, unless it is itself called from an action or an event.
    func take(_ body: () -> Void) {
        moment = scheduler.moment
        body()
        guard !isCarryingOut else { return }
        isCarryingOut = true
        repeat { decisions.drain(carryOut) } while onIdle()
        isCarryingOut = false
        onEnd()
    }

    /// For a call from the hub, which must not be called back before it returns.
    func takeLater<Failure>(_ body: () throws(Failure) -> Void) throws(Failure) {
        moment = scheduler.moment
        if !isScheduled && !isCarryingOut {
            isScheduled = true
            scheduler.atEndOfTurn { [self] in
                isScheduled = false
                take {}
            }
        }
        try body()
    }
}
