import JSON
import Signals
import Text
import Time

/// What a room knows of one user, who may be here, remembered, or neither.
struct UserView {
    private static let zonesListed = 20
    private static let fieldsListed = 40

    let user: UserID
    var member: Signal?
    var location: Signal?
    /// When they last said that they are at `location`.
    var reportedAt: Timestamp?
    /// Only of someone who is not here.
    var lastSeen: LastSeen?
    var zones: [String] = []

    var isHere: Bool { member != nil || location != nil }
    var isKnown: Bool { isHere || lastSeen != nil }
    var name: String? { (member?.name ?? location?.name ?? lastSeen?.name)?.excerpt }

    /// The one thing about a user that can change with no event.
    var date: Timestamp? { isHere ? reportedAt : lastSeen?.time }

    /// For a row and a pin. Times are milliseconds by the gateway's clock.
    var summary: JSONObject {
        let place = location ?? lastSeen?.location
        return [
            "user": user, "name": name, "via": (member?.via ?? place?.via)?.excerpt,
            "state": member != nil ? "online" : isHere ? "located" : isKnown ? "left" : nil,
            "lat": place?.position?.lat.value, "lon": place?.position?.lon.value,
            "speed": place?.position?.speed?.value, "heading": place?.position?.heading?.value,
            "at": (reportedAt ?? place?.time)?.milliseconds, "seen": lastSeen?.time.milliseconds,
            "zones": zones.isEmpty ? nil : Array(zones.prefix(Self.zonesListed)),
        ]
    }

    /// For the one user whom a console has picked.
    var details: JSONObject {
        let place = location ?? lastSeen?.location
        let fields = [place?.data, member?.data, member?.info?.object].flatMap {
            $0?.fields.prefix(Self.fieldsListed) ?? []
        }
        let data = fields.prefix(Self.fieldsListed).map { field in
            [field.key.excerpt, field.value.plainText.shortened]
        }
        let more: JSONObject = [
            "accuracy": place?.position?.accuracy?.value, "altitude": place?.position?.altitude?.value,
            "isUndated": place.map { $0.time == nil }, "data": data,
        ]
        return JSONObject(fields: summary.fields + more.fields)
    }
}
