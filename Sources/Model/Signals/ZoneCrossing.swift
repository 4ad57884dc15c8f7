import JSON
import Text
import Time

/// A user's entering or leaving of a zone. An entering is retained on `<root>/<room>/zone/<zone>/<user>`.
package struct ZoneCrossing: Equatable, Sendable {
    /// Why, where the user was not seen to pass the edge.
    package enum Reason: String, Sendable {
        /// They were inside when first seen.
        case first
        /// Their position was deleted, or they were erased, or have been silent for long.
        case ended
        /// The zones were changed.
        case edited
    }

    package let user: UserID
    package let zone: String
    package let isInside: Bool
    package var time: Timestamp?
    /// The same whenever this crossing is found again, so that a receiver can drop a repeat.
    package var eventID: String?
    /// Its latitude and longitude alone.
    package let position: Position?
    package let reason: Reason?
    /// Of a leaving: when the visit began.
    package var entered: Timestamp?
    /// It was found among late fixes, and says nothing of where the user is now.
    package var isLate = false
    /// The zone's own, which apps are not shown.
    package var data: JSONValue?

    package init(
        of user: UserID, zone: String, isInside: Bool, time: Timestamp?, position: Position?, reason: Reason? = nil
    ) {
        self.user = user
        self.zone = zone
        self.isInside = isInside
        self.time = time
        self.position = position.map { Position(lat: $0.lat, lon: $0.lon) }
        self.reason = reason
    }

    package var fieldsForApps: JSONObject { ["user": user, "zone": zone, "inside": isInside] }

    package func fields(in room: RoomName) -> JSONObject {
        let seconds = entered.flatMap { start in time.map { Int(max($0.seconds - start.seconds, 0).rounded()) } }
        return [
            "signal": "zone", "room": room, "user": user, "zone": zone, "inside": isInside, "time": time,
            "lat": position?.lat, "lon": position?.lon, "reason": reason?.rawValue, "entered": entered,
            "seconds": seconds, "late": isLate ? true : nil, "event_id": eventID, "data": data,
        ]
    }

    /// Of a leaving: with what only its entering knows.
    package func following(_ entering: ZoneCrossing?) -> ZoneCrossing {
        var leaving = self
        leaving.entered = entered ?? entering?.time
        leaving.data = data ?? entering?.data
        return leaving
    }

    package func visit(in room: RoomName) -> ZoneVisit { ZoneVisit(of: user, to: zone, in: room) }
}

/// One user in one zone of one room.
package struct ZoneVisit: Hashable, Sendable {
    package let room: RoomName
    package let user: UserID
    private let name: ExactText

    package init(of user: UserID, to zone: String, in room: RoomName) {
        self.room = room
        self.user = user
        name = ExactText(zone)
    }

    package var zone: String { name.text }

    package func leaving(at time: Timestamp?) -> ZoneCrossing {
        ZoneCrossing(of: user, zone: zone, isInside: false, time: time, position: nil)
    }
}
