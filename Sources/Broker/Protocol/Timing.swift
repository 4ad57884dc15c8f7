import Time

/// The clocks of the presence protocol. Gateways that share a broker must agree on them, so they are not settings.
package enum Timing {
    package static let tick: Seconds = 0.25
    package static let heartbeat: Seconds = 5
    /// Three missed heartbeats end a run.
    package static let silence: Seconds = 15
    /// Between a will, or a deletion that is not its owner's, and its effect. A broker that is shutting down fires
    /// every will just before it drops us, and a healthy owner repairs its claim well within this.
    static let willGrace: Seconds = 1
    /// How long a new run gives the others to answer its first heartbeat before it may lead.
    static let introduction: Seconds = 1
    /// How long a new run gives its own claims to land before it clears up after its last run.
    static let warmUp: Seconds = 2
    /// After a verified load, how long the others get to return before absence removes anything.
    static let settling: Seconds = 5
    /// After this a fence or a subscription that has had no answer is sent again.
    static let fenceWait: Seconds = 2
    /// The expiry of an app's claim or position: with no gateway left, the broker forgets it within two minutes.
    static let lease = 115
    /// A subscriber count misleads nobody while no gateway is up, and there may be one for every socket.
    static let countLease = 3600
    /// After this an app's repeated position is sent all the same, so that its date shows that it still reports.
    static let parked: Seconds = 60
    /// The least time between two restatements of one topic.
    static let restating: Seconds = 2
    /// The part of a lease after which it is renewed.
    package static let renewal = 0.7
    /// How long what a socket sent may wait for the broker.
    package static let outboxWait: Seconds = 10
    /// How long an HTTP publish or a join waits. With one tick of slack, it is answered within 2 s.
    package static let answerWait: Seconds = 1.5
}
