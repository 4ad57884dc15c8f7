import JSON
import Rooms
import Signals
import Text

/// Everyone who has logged in, as the records on `<presence channel>/guests/<id>` have them.
struct GuestList {
    private static let folder = "guests"

    let channel: ChannelName
    private let state: RoomState?
    private let isSanctioned: (UserID) -> Bool

    /// `state` is of the channel's room, and nil while that is loading.
    init(channel: ChannelName, state: RoomState?, isSanctioned: @escaping (UserID) -> Bool = { _ in false }) {
        self.channel = channel
        self.state = state
        self.isSanctioned = isSanctioned
    }

    /// They are kept while `guests` is off too, so that the list is whole as soon as it is on again.
    static func recordKind(_ app: PusherSettings) -> DoorRecordKind {
        var kind = DoorRecordKind(folder + "/<id>") { record throws(Refusal) in
            guard ChannelName(record.address)?.kind == .presence, name(in: record.payload) != nil else {
                throw Refusal(#"a guest is {"id","name"}, under a presence channel"#)
            }
            return nil
        }
        var limits = RecordLimits()
        limits.count = app.guestLimit
        limits.overflow = .ignoreNewest
        kind.limits = limits
        let served = app.guestChannel?.address
        kind.isWanted = { served == nil || served == $0.address }
        return kind
    }

    var count: Int { state?.recordCount(at: channel.address, in: [Self.folder]) ?? 0 }

    func lists(_ guest: Guest) -> Bool { state?.record(at: channel.address, path: record(of: guest).path) != nil }

    /// With the id under which their name is listed, if it is.
    func recognizing(_ guest: Guest) -> Guest { lists(guest) ? guest : guestsByName[ExactText(guest.name)] ?? guest }

    func record(of guest: Guest) -> DoorRecord {
        DoorRecord(address: channel.address, path: [Self.folder, guest.id.text], payload: guest.json.encoded())
    }

    /// The answer to a login. It lists the guest even if their record has not come back yet.
    func welcome(_ guest: Guest, listingOthers: Bool) -> JSONObject {
        var guests = listingOthers ? guestsByName : [:]
        guests[ExactText(guest.name)] = guest
        let users = guests.values.sorted { $0.id < $1.id }.map { JSONObject.Field($0.id.text, $0.json) }
        return ["currentUser": guest, "users": JSONObject(fields: users)]
    }

    /// Of several records with one name, one whose id is muted or banned counts, or else the lowest.
    private var guestsByName: [ExactText: Guest] {
        let records = state?.recordPayloads(at: channel.address, in: [Self.folder]) ?? []
        var guests: [ExactText: Guest] = [:]
        for record in records.sorted(by: { $0.name < $1.name }) {
            guard let id = UserID(record.name.text), let name = Self.name(in: record.payload) else { continue }
            if guests[ExactText(name)] == nil || isSanctioned(id) {
                guests[ExactText(name)] = Guest(id: id, name: name)
            }
        }
        return guests
    }

    private static func name(in payload: Bytes) -> String? { (try? JSONValue(parsing: payload))?["name"]?.string }
}
