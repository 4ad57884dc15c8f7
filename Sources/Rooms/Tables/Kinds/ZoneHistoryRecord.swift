import JSON
import Signals
import Text
import Time
import Zones

/// What a leader must know of a user's past to judge their fixes against the zones.
package enum ZoneHistoryRecord: RecordKind {
    package typealias Key = RoomUser

    package struct Value: Equatable {
        /// When they last sent a fix, to within an hour.
        package var heardAt: Timestamp
        /// A fix that is older than this is late. It trails their newest by up to a few minutes.
        package var judgedUpTo: Timestamp?
        /// Where a device was then. What it sends while nobody leads takes the place of its pin on the broker.
        package var place: Position?
        /// The user's most recent visits, kept so that none is reported twice.
        package var visits: [VisitSpan] = []
        /// Their visits have ended for their silence, and a pin that is still shown must not begin them again.
        package var isSilent = false

        package init(heardAt: Timestamp) { self.heardAt = heardAt }

        /// What to judge a user's next fix against, where nothing later is known.
        package func lastFix(of user: UserID) -> LastFix {
            var location = Signal(.location(place), user: user)
            location.time = place == nil ? nil : judgedUpTo
            return LastFix(location, earlierDate: judgedUpTo)
        }
    }

    package static let filter = Tables.privateFolder + "visits/+/+"
    package static let recordsProgress = true
    /// Longer than a tracker keeps its buffer.
    private static let memory: Seconds = 3 * 86_400

    package static func value(in payload: Bytes, at key: Key, under rules: RoomRules) -> Value? {
        func time(_ value: JSONValue?) -> Timestamp? { value?.number?.integer.map(Timestamp.init(milliseconds:)) }
        guard let fields = try? JSONValue(parsing: payload), let heardAt = time(fields["heard"]) else { return nil }
        var history = Value(heardAt: heardAt)
        history.judgedUpTo = time(fields["judged"])
        if let lat = fields["lat"]?.number, let lon = fields["lon"]?.number {
            history.place = Position(lat: lat, lon: lon)
        }
        history.isSilent = fields["silent"] != nil
        history.visits = (fields["visits"]?.array ?? []).compactMap { visit in
            guard let zone = visit["zone"]?.string, let first = time(visit["first"]) else { return nil }
            return VisitSpan(
                zone: ExactText(zone), before: time(visit["before"]), first: first, after: time(visit["after"]))
        }
        return history
    }

    package static func payload(of history: Value, at key: Key) -> Bytes {
        let visits = history.visits.map { visit -> JSONObject in
            [
                "zone": visit.zone.text, "before": visit.before?.milliseconds, "first": visit.first.milliseconds,
                "after": visit.after?.milliseconds,
            ]
        }
        let fields: JSONObject = [
            "heard": history.heardAt.milliseconds, "judged": history.judgedUpTo?.milliseconds,
            "lat": history.place?.lat, "lon": history.place?.lon,
            "silent": history.isSilent ? true : nil, "visits": visits,
        ]
        return fields.encoded()
    }

    package static func limit(for key: Key, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.positions, of: "users in rooms with zones", key: "positions")
    }

    package static func lifetime(of history: Value, at key: Key, under rules: RoomRules, now: Timestamp) -> Seconds? {
        let mayBeNeeded = history.isSilent || history.visits.contains { $0.after == nil }
        return history.heardAt.seconds + (mayBeNeeded ? 366 * 86_400 : memory) - now.seconds
    }
}
