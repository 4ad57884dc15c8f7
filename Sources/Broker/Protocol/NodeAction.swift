import MQTT
import Rooms
import Signals
import Time

/// What a node asks of its connections to the broker.
package enum NodeAction {
    /// State. It is not kept for a later run, which publishes all that it holds anyway.
    /// With a heartbeat's receipt it goes ahead of whatever is waiting, so that a storm cannot silence a healthy run.
    case publish(Publication, in: Place?, Receipt? = nil)
    /// What an app or a device said. It may wait for the next run, and is shed when too much waits. With `asRun` it is
    /// marked with the run that finally sends it, and without that it is taken for a device's.
    case send(Publication, in: Place?, Delivery, asRun: Bool = true)
    /// These three are for the listening connection. Each subscription is answered.
    case subscribe([Subscription])
    case unsubscribe([String])
    case fence(Publication)
    /// The listening connection now hears what this gateway's apps send.
    case startPublishing
    /// The reader connects when it is first needed, and hears the run's fences.
    case read(Reader, ReadRequest)
    case closeReader(Reader)
    case openWill(Subject, Publication)
    case closeWill(Subject)
    /// Replace the listening connection, and keep the run.
    case renewListener
    /// This run is over: connect again as another.
    case restart(reason: String)
    /// The same, but not before the conflict is over.
    case standAside(RootConflict)
    /// Keep the status topic `online` as this run, or with nil let its will fire.
    case holdStatus(RunID?)
    /// Let go of the status topic with no `offline`, since another gateway is about to hold it.
    case handOverStatus
    /// Publish `online` on the status topic again.
    case assertStatus
    case notice(Notice)
}

/// A connection that replays retained messages.
package struct Reader: Hashable {
    enum Role { case main, spare }

    let role: Role
    /// Its node of the broker, counted on from the one that the run is on.
    package let node: Int
}

/// How a load ended.
package enum LoadOutcome: Comparable {
    case whole
    /// Whole, but for what only a node that is out of reach would replay.
    case partial
    case short
}

/// Sent back to back, in this order.
package struct ReadRequest: Equatable {
    package var marker: Publication?
    package var subscribing: [Subscription] = []
    package var unsubscribing: [String] = []
    package var fences: [Publication] = []
}

/// What to tell the node when the broker has answered a publication.
package enum Receipt: Equatable {
    case heartbeat(sentAt: Seconds)
    case claim(Subject)
    case withdrawal(Subject)
    /// A refusal answers it too.
    case write(Int)
}

/// What an operator should know.
package enum Notice: Equatable {
    case refused(topic: String, Refusal)
    /// Something is amiss on a topic, though no message was refused.
    case warning(topic: String, Refusal)
    case dropped(count: Int)
    case loaded(LoadOutcome)
    case runEnded(RunID, wasSilent: Bool)
    /// Its clock is so many seconds ahead of ours, or behind.
    case clockDiffers(RunID, by: Int)
    case stateLost
    /// It is of another release or another app, and came after this one.
    case strangerJoined(RunID)
    case hearsEverything(Bool)
    case heardNothing
    case repaired
}

/// What the parts of a node have decided, in order, until it is carried out.
final class Decisions {
    enum Decision {
        case act(NodeAction)
        case announce(BackendEvent)
    }

    private var pending: [Decision] = []

    var isEmpty: Bool { pending.isEmpty }

    func act(_ action: NodeAction) { pending.append(.act(action)) }
    func announce(_ event: BackendEvent) { pending.append(.announce(event)) }

    /// Carrying one out may add more.
    func drain(_ carryOut: (Decision) -> Void) {
        var index = 0
        while index < pending.count {
            carryOut(pending[index])
            index += 1
        }
        pending.removeAll(keepingCapacity: index < 1024)
    }
}
