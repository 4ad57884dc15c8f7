import JSON
import MQTT
import Signals
import Text
import Time

/// What carries signals between gateways and keeps the rooms' state: the broker, or in a test an array.
///
/// Nothing is delivered directly. What is published comes back to every gateway that watches its place, in one order,
/// and never from within one of these calls.
package protocol Backend: AnyObject {
    var listener: (any BackendListener)? { get set }

    /// Says whether the broker has room for bulk work.
    var backpressure: Backpressure { get }
    /// All that it hears was loaded whole, and the other gateways have had time to come back. So whoever is not in a
    /// room is truly not there.
    var isSettled: Bool { get }
    /// The last load showed no sign of having been cut short.
    var isRosterComplete: Bool { get }
    /// Another gateway could lead, and is not stopping.
    var hasSuccessor: Bool { get }

    /// Does the work once all that the broker retains of this has been heard, which is at once after a load that was
    /// proved whole. The work is dropped if the broker is lost first.
    func confirm(_ inquiry: Inquiry, then work: @escaping () -> Void)

    /// Gives what the broker retains in a room, apart from gateways' claims, with topics below the root. With a `user`, it
    /// may leave out the topics that name others.
    func survey(_ room: RoomName, for user: UserID?, then work: @escaping ([Publication]) -> Void)
    /// Drops the room's positions, its graces and its devices' claims. Each goes by its own event.
    func empty(_ room: RoomName, members: [UserID])
    /// Drops one user's position, their grace and their devices' claims.
    func forget(_ key: RoomUser)

    /// Has a scope heard and loaded, until a while after as many calls of `unwatch`.
    func watch(_ scope: Scope)
    func unwatch(_ scope: Scope)
    /// Whether its changes are being heard, loaded or not.
    func hears(_ scope: Scope) -> Bool

    /// Throws when a limit is reached. A signal is given its event id here. What is published in one place
    /// keeps its order, but a quiet place may overtake a busy one.
    func publish(_ message: Outgoing, in place: Place?, _ delivery: Delivery) throws(Refusal)

    /// Publishes it below the root, and has its answer brought back.
    func ask(_ question: Publication)
    func answer(_ question: Publication, with payload: Bytes)

    /// For the tables. The topic is below the root. It is never shed, and never kept for a later connection.
    /// `done` is called once the broker has answered it, and so all before it in the same place.
    func retain(_ message: Publication, in place: Place?, then done: (() -> Void)?)

    /// For the inputs. A claim is never shed, and the rest waits for a while if the broker is away.
    func relay(_ message: Relayed, in room: RoomName, from origin: TaskFeed.Origin?)
    /// Those that an input has made, perhaps under an earlier leader, for a walk over many turns.
    func claims(ofInput name: String) -> AnySequence<(room: RoomName, presence: Signal)>
    /// The last that was relayed or heard, even if it has ended.
    func lastPosition(of key: RoomUser) -> KnownPosition?
    /// When the position that is shown was taken, by the loop's clock. One with no date counts from its arrival.
    func instant(ofPosition key: RoomUser) -> Seconds?

    /// Claims that a user is present, unless this gateway does already. Each call is followed by `claimed`.
    func claim(_ member: SharedSignal, in place: Place) throws(Refusal)
    func release(_ user: UserID, in place: Place, _ departure: Departure)
    /// The socket that sent this position has gone, so it lasts only while its user is a member.
    func abandonPosition(of key: RoomUser)

    /// How many sockets this gateway has at an address.
    func setSubscriberCount(_ count: Int, at address: DoorAddress)
    /// How many the other gateways have.
    func subscribersElsewhere(at address: DoorAddress) -> Int
    /// Brings a door's records whose path starts with `folder` again.
    func replayRecords(of door: DoorID, in folder: String)
    /// Tells the operator that something at a door's address was of no use.
    func report(_ refusal: Refusal, at address: DoorAddress, path: [String], isFromApp: Bool)
    /// The same for a topic below the root.
    func report(_ refusal: Refusal, on topic: String)
    /// The same for a topic of another fleet's.
    func report(_ refusal: Refusal, onForeign topic: String)
    /// Tells the operator of trouble with a topic below the root, where no message was refused.
    func warn(_ reason: Refusal, about topic: String)
    /// Tells the operator that the tables are being restored.
    func reportLostState()
}

package protocol BackendListener: AnyObject {
    var rules: RoomRules { get }

    func hear(_ event: BackendEvent)
    func grace(in room: RoomName) -> Seconds
    func locationRules(in room: RoomName) -> LocationRules
}

package enum Outgoing: Equatable {
    /// A like, a reaction or a location, and the socket that must not hear it.
    case signal(Signal, RoomName, except: String?)
    /// A position or a presence that no gateway looks after, as if its user's device had retained it.
    case report(Signal, RoomName, by: DoorID, lifetime: Seconds?)
    case event(DoorEvent)
    /// An empty payload deletes it.
    case record(DoorRecord)
    /// Its topic is below the root.
    case plain(Publication)
}

/// Something that a load did not bring, and that is about to be taken for gone.
package enum Inquiry {
    /// Their presence, position and visits.
    case user(RoomUser)
    /// A topic below the root.
    case record(String)
}

/// How a user went.
package enum Departure: Sendable {
    case goodbye
    /// They may be back, so a room's grace applies.
    case lost
}

package enum Delivery {
    /// For a socket, which expects no answer: waits for a while if the broker is away.
    case queued
    /// For an HTTP request: never waits for the broker to return, and is answered within 2 s.
    case confirmed((Result<Void, Refusal>) -> Void)
}

package enum BackendEvent {
    /// A like or a reaction.
    case signal(Signal, RoomName, except: String?)
    case moved(SharedSignal, RoomName, except: String?)
    /// The same position with a later date, which is no news to anyone.
    case positionRenewed(SharedSignal, RoomName)
    case positionEnded(RoomUser)
    /// Its sender deleted it, before or after it ended.
    case positionWithdrawn(RoomUser)
    /// The fixes of one message that apps are not shown. See `TaskEvent.unshown`.
    case unshown(late: [Signal], passed: [Signal], RoomUser)
    /// It has come on the topic of late fixes.
    case late(Signal, RoomName)
    case setAside(FixSieve.Objection)
    /// The broker still has the position of a guest who went with their gateway. Apps that were there may show it yet.
    case guestLeftBehind(RoomUser)
    /// A new member, or a new name or info for one.
    case present(SharedSignal, Place)
    /// The user's last claim has gone, and their position with it. They went `since` so long ago, if they had a grace.
    case absent(UserID, Place, since: Seconds = 0)
    /// The others can see this gateway's claim, or it has had its 2 s because the broker is slow or away.
    case claimed(UserID, Place)
    /// The broker will not take this gateway's claim.
    case claimRefused(UserID, Place, Refusal)
    case doorEvent(DoorEvent)
    case announcement(Announcement, RoomName)
    /// The leader has cleared away a room that has ended.
    case lastStats(JSONObject, RoomName)
    case question(Publication, name: String)
    case answer(Publication)
    case record(DoorRecord, TableMessage)
    /// The sum over all gateways.
    case subscribers(DoorAddress, count: Int)
    /// A grace has begun, or with nil has ended.
    case grace(GraceRecord.Value?, RoomUser)
    case table(TableMessage)
    case load(LoadStage)
    /// All that the scope holds has been announced, and nothing that happens in it from now on is missed.
    case loaded(Scope)
    /// It is heard no longer, but for those parts of `everything` that were just announced as loaded.
    case unloaded(Scope)
    case standing(Standing)
}

/// Where a gateway stands among the others.
package enum Standing: Sendable {
    /// It has no broker, or has yet to load the broker's state.
    case unready
    /// It does not yet know who leads, or is loading what it needs to lead.
    case undecided
    case following, leading
    case stopping

    package var isReady: Bool { self != .unready && self != .stopping }
}
