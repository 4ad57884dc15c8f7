import Rooms
import Signals

/// Has every input forget a user who is being erased.
final class InputErasure: LeaderTask, RoomObserver {
    private let context: FleetContext

    init(_ context: FleetContext) { self.context = context }

    func hear(_ event: RoomEvent, in place: Place) {
        guard case .task(.erasing(let user)) = event, let room = place.room else { return }
        for input in context.inputs.values { input.erase(RoomUser(user, in: room)) }
    }
}
