import Crypto
import JSON
import Signals

/// Everyone who has logged in, as a copy of the records on `<presence channel>/guests/<id>`.
struct GuestBook {
    private static let folder = "guests"

    let channel: ChannelName
    private let secret: Secret
    private var guests: [UserID: Guest] = [:]

    init(channel: ChannelName, secret: Secret) { (self.channel, self.secret) = (channel, secret) }

    var count: Int { guests.count }

    func lists(_ guest: Guest) -> Bool { guests[guest.id] != nil }

    func record(of guest: Guest) -> DoorRecord {
        DoorRecord(address: channel.address, path: [Self.folder, guest.id.text], payload: guest.json.encoded())
    }

    mutating func recordHeard(_ record: DoorRecord, limit: Int) {
        guard record.address == channel.address, record.path.count == 2, record.path[0] == Self.folder,
            let id = UserID(record.path[1])
        else { return }
        guests[id] = nil
        // A record made under an earlier secret has another id, and would list its name twice.
        guard count < limit, let name = (try? JSONValue(parsing: record.payload))?["name"]?.string,
            let guest = Guest(name: name, secret: secret), guest.id == id
        else { return }
        guests[id] = guest
    }

    /// The answer to a login. It lists the guest even if their record has not come back yet.
    func welcome(_ guest: Guest, listingOthers: Bool = true) -> JSONObject {
        let everyone =
            listingOthers ? (guests.values + (lists(guest) ? [] : [guest])).sorted { $0.id < $1.id } : [guest]
        return ["currentUser": guest, "users": JSONObject(fields: everyone.map { .init($0.id.text, $0.json) })]
    }
}
