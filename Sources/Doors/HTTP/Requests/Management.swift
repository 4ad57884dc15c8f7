import Formats
import JSON
import Net
import Rooms
import Signals
import Text
import Time
import Tracks
import Zones

/// Carries out what only a backend may ask. A room needs no `http` entry for these.
struct Management {
    private static let longestPage = 1000

    private let call: Call

    init(_ call: Call) { self.call = call }

    private var hub: Hub { call.hub }
    private var request: HTTPRequest { call.request }
    private var limits: AppLimits { call.door.settings.limits }

    func serve(_ route: Route.OfBackend) throws(WebError) {
        switch route {
        case .rooms: try listRooms()
        case .settings(let room): if request.method == "PUT" { try put(room) } else { try end(room) }
        case .announcement(let room, let name):
            let announcement = try refusable { () throws(Refusal) in
                try Announcement(name: name, payload: request.body, limits: limits)
            }
            ifThere(room) { () throws(Refusal) in try hub.announce(announcement, in: room, .confirmed(answer)) }
        case .bans(let room): try listBans(in: room)
        case .zone(let key): try putOrDelete(zone: key)
        case .recordedTrack(let key): readTrack(of: key)
        case .erasure(let key):
            whenLoaded(key.room) { () throws(Refusal) in
                try hub.erasures.erase(key) { call.answer($0.map { ["ok": true, "retained": $0] }) }
            }
        case .ban(let user, let room?):
            let sanction = try sanction()
            ifThere(room) { () throws(Refusal) in try impose(sanction, on: RoomUser(user, in: room), in: hub.bans) }
        case .ban(let user, nil):
            let sanction = try sanction()
            try refusable { () throws(Refusal) in try impose(sanction, on: user, in: hub.globalBans) }
        }
    }

    // MARK: Rooms

    private func put(_ room: RoomName) throws(WebError) {
        let settings = try refusable { () throws(Refusal) in
            try hub.rules.checkIsManaged(room)
            return try RoomSettings(request.body.isEmpty ? Bytes("{}") : request.body, under: hub.rules)
        }
        whenLoaded(room) { () throws(Refusal) in try hub.managed.put(settings, for: room, then: answer) }
    }

    private func end(_ room: RoomName) throws(WebError) {
        try refusable { () throws(Refusal) in try hub.rules.checkIsManaged(room) }
        whenLoaded(room) { () throws(Refusal) in try hub.managed.end(room, then: call.answer) }
    }

    private func listRooms() throws(WebError) {
        var query = RoomList.Query()
        query.limit = try Page.limit(in: request.query, usual: query.limit, most: Self.longestPage)
        for (key, field) in [("prefix", \RoomList.Query.prefix), ("after", \.after)] {
            query[keyPath: field] = request.query[key] ?? ""
            if !query[keyPath: field].isEmpty, RoomName(query[keyPath: field]) == nil {
                throw WebError(400, "\(key): \(RoomName.rule)")
            }
        }
        let start = "/rooms?" + (query.prefix.isEmpty ? "" : "prefix=\(query.prefix)&") + "limit=\(query.limit)&after="
        hub.roomList.read(query) { result in
            call.answer(
                result.map { page in
                    let last = page.hasMore ? page.rooms.last?["room"]?.string : nil
                    return ["rooms": page.rooms, "next": last.map { start + $0 }]
                })
        }
    }

    // MARK: Tracks

    private func readTrack(of key: RoomUser) {
        let given = request.query.fields.filter { TrackQuery.keys.contains($0.name) && !$0.value.isEmpty }
        let format = request.query["format"].flatMap { TrackQuery.Format(rawValue: $0.asciiLowercased) } ?? .json
        ifThere(key.room) {
            hub.questions.askRecorder(JSONObject(fields: given.map { .init($0.name, $0.value.json) }), about: key) {
                result in
                call.attempt { () throws(WebError) in
                    let response = HTTPResponse(
                        status: 200, contentType: format.contentType, body: try result.mapError(WebError.init).get())
                    call.answer(
                        format == .json
                            ? response : response.adding("Content-Disposition", "attachment; filename=track.\(format)"))
                }
            }
        }
    }

    // MARK: Zones

    private func putOrDelete(zone key: ZoneRecord.Key) throws(WebError) {
        let zone = try refusable { () throws(Refusal) in
            let zone =
                request.method == "PUT" ? try RunTimeZone(named: key.name.text, request.body, limits: limits) : nil
            try ZoneRecord.check(zone, at: key, under: hub.rules, now: hub.scheduler.wall)
            return zone
        }
        whenLoaded(key.room) { () throws(Refusal) in
            try hub.checkExists(.room(key.room))
            if zone != nil { try hub.zones.checkRoom(for: key) }
            try hub.zones.publish(zone, for: key, thenHeard: answer)
        }
    }

    // MARK: Bans

    /// Nil lifts it.
    private func sanction() throws(WebError) -> Sanction? {
        guard request.method == "PUT" else { return nil }
        let sanction = try refusable { () throws(Refusal) in
            var document = try JSONValue(payload: request.body, limits: limits)
            if var fields = document.object, fields["state"] == nil {
                fields["state"] = "ban".json
                document = fields.json
            }
            return try Sanction(document) ?? Sanction(.ban)
        }
        if let until = sanction.until, until <= hub.scheduler.wall {
            throw WebError(400, "its 'until', \(until), is over")
        }
        return sanction
    }

    private func impose<Kind: SanctionKind>(_ sanction: Sanction?, on key: Kind.Key, in table: RetainedTable<Kind>)
        throws(Refusal)
    {
        if sanction != nil { try table.checkRoom(for: key) }
        try table.publish(sanction, for: key, .confirmed(answer))
    }

    private func listBans(in room: RoomName?) throws(WebError) {
        let page = try Page(request.query, atMost: Self.longestPage)
        guard let room else {
            guard hub.standing.isReady else { throw .loading }
            return answer(page, of: hub.globalBans.walkKeys()) { hub.globalBans[$0] }
        }
        whenLoaded(room) { () throws(Refusal) in
            try hub.checkExists(.room(room))
            let users = hub.bans.keys(in: room).lazy.map(\.user)
            answer(page, of: users) { hub.bans[RoomUser($0, in: room)] }
        }
    }

    private func answer(_ page: Page, of users: some Sequence<UserID>, sanction: @escaping (UserID) -> Sanction?) {
        call.answer(page, of: "bans", keys: Array(users)) { sanction($0)?.fields(on: $0).encoded() }
    }

    // MARK: Answering

    private func answer(_ result: Result<Void, Refusal>) { call.answer(result.map { ["ok": true] }) }

    private func whenLoaded(_ room: RoomName, do work: @escaping () throws(Refusal) -> Void) {
        call.whenLoaded(room) { () throws(WebError) in try refusable(work) }
    }

    /// A room that is not managed need not be loaded for that.
    private func ifThere(_ room: RoomName, do work: @escaping () throws(Refusal) -> Void) {
        let checked = { () throws(Refusal) in
            try hub.checkExists(.room(room))
            try work()
        }
        if hub.awaitsSettings(of: room) { return whenLoaded(room, do: checked) }
        call.attempt { () throws(WebError) in try refusable(checked) }
    }
}
