import MQTT
import Rooms
import Signals
import Time

/// What a node asks of its connections to the broker.
package enum NodeAction {
    /// State. It is not kept for a later run, which publishes all that it holds anyway.
    case publish(Publication, in: Place?, Receipt? = nil)
    /// Ahead of whatever is waiting, so that a storm cannot silence a healthy run.
    case beat(Publication, Receipt)
    /// What an app sent. It is marked with the run that finally sends it, which may not have begun yet.
    case send(Publication, in: Place?, Delivery)
    /// On the listening connection and back to back: replay this filter, then send these fences.
    case load(filter: String?, fences: [Publication])
    case openWill(Subject, Publication)
    case closeWill(Subject)
    /// Replace the listening connection, and keep the run.
    case renewListener
    /// This run is over: connect again as another.
    case restart(reason: String)
    /// Keep the status topic `online` as this run, or with nil let its will fire.
    case holdStatus(RunID?)
    /// Publish `online` on the status topic again.
    case assertStatus
    case notice(Notice)
}

/// What to tell the node when the broker has answered a publication.
package enum Receipt: Equatable {
    case heartbeat(sentAt: Seconds)
    case claim(Subject)
    case withdrawal(Subject)
}

/// What an operator should know.
package enum Notice: Equatable {
    case refused(topic: String, Refusal)
    case dropped(count: Int)
    case loaded(isComplete: Bool)
    case runEnded(RunID, wasSilent: Bool)
    /// Its clock is so many seconds ahead of ours, or behind.
    case clockDiffers(RunID, by: Int)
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
