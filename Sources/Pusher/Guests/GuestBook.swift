import JSON
import Rooms
import Signals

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
            guard ChannelName(record.address)?.kind == .presence, name(in: record) != nil else {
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
            let guest = name(in: record).flatMap { Guest(name: $0, secret: app.secret) }
            return served ?? record.address == record.address && guest?.id.text == record.path[1]
        }
        return kind
    }

    var count: Int { records.count }

    func lists(_ guest: Guest) -> Bool { state?.record(at: channel.address, path: record(of: guest).path) != nil }

    func record(of guest: Guest) -> DoorRecord {
        DoorRecord(address: channel.address, path: [Self.folder, guest.id.text], payload: guest.json.encoded())
    }

    /// The answer to a login. It lists the guest even if their record has not come back yet.
    func welcome(_ guest: Guest, listingOthers: Bool) -> JSONObject {
        let others = listingOthers ? records.filter { $0.path[1] != guest.id.text } : []
        let users = (others + [record(of: guest)]).sorted { $0.path[1] < $1.path[1] }.map { record in
            JSONObject.Field(record.path[1], .object(["id": record.path[1], "name": Self.name(in: record)]))
        }
        return ["currentUser": guest, "users": JSONObject(fields: users)]
    }

    private var records: [DoorRecord] { state?.records(at: channel.address, in: [Self.folder]) ?? [] }

    private static func name(in record: DoorRecord) -> String? {
        (try? JSONValue(parsing: record.payload))?["name"]?.string
    }
}
