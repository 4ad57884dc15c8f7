import JSON
import Rooms
import Signals
import Text

/// Everyone who has logged in, as the records on `<presence channel>/guests/<id>` have them.
struct GuestBook {
    private static let folder = "guests"

    let channel: ChannelName
    private let state: RoomState?

    /// `state` is of the channel's room, and nil while that is loading.
    init(channel: ChannelName, state: RoomState?) { (self.channel, self.state) = (channel, state) }

    /// They are kept while `guests` is off too, so that the list is whole as soon as it is on again.
    static func recordKind(_ app: PusherSettings) -> RecordKind {
        var kind = RecordKind(folder + "/<id>") { record throws(Refusal) in
            guard ChannelName(record.address)?.kind == .presence, name(in: record.payload) != nil else {
                throw Refusal(#"a guest is {"id","name"}, under a presence channel"#)
            }
            return nil
        }
        var limits = RecordLimits()
        (limits.count, limits.overflow) = (app.guestLimit, .ignoreNewest)
        kind.limits = limits
        let served = app.guestRoom.flatMap { app.channels.channel(.presence, of: $0) }?.address
        kind.isWanted = { record in
            // A record made under an earlier secret has another id, and would list its name twice.
            let guest = name(in: record.payload).flatMap { Guest(name: $0, secret: app.secret) }
            return (served == nil || served == record.address) && guest?.id.text == record.path[1]
        }
        return kind
    }

    var count: Int { state?.recordCount(at: channel.address, in: [Self.folder]) ?? 0 }

    func lists(_ guest: Guest) -> Bool { state?.record(at: channel.address, path: record(of: guest).path) != nil }

    func record(of guest: Guest) -> DoorRecord {
        DoorRecord(address: channel.address, path: [Self.folder, guest.id.text], payload: guest.json.encoded())
    }

    /// The answer to a login. It lists the guest even if their record has not come back yet.
    func welcome(_ guest: Guest, listingOthers: Bool) -> JSONObject {
        let own = (name: ExactText(guest.id.text), payload: guest.json.encoded())
        let listed = listingOthers ? state?.recordPayloads(at: channel.address, in: [Self.folder]) ?? [] : []
        let users = (listed.filter { $0.name != own.name } + [own]).sorted { $0.name < $1.name }.map { id, payload in
            JSONObject.Field(id.text, .object(["id": id.text, "name": Self.name(in: payload)]))
        }
        return ["currentUser": guest, "users": JSONObject(fields: users)]
    }

    private static func name(in payload: Bytes) -> String? { (try? JSONValue(parsing: payload))?["name"]?.string }
}
