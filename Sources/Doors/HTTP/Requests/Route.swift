import Net
import Rooms
import Signals
import Text
import Tracks

/// What a request asks for.
enum Route: Equatable {
    /// What an app may ask of a room, if its credentials allow.
    enum OfApp: Equatable {
        case room
        case user(UserID)
        case positions
        case events
        case signal(Signal.Kind, UserID?)
        case track
        case zones
    }

    /// What needs the API key. A ban with no room holds in all.
    enum OfBackend: Equatable {
        case rooms
        case settings(RoomName)
        case announcement(RoomName, name: String)
        case bans(RoomName?)
        case ban(UserID, RoomName?)
        case zone(ZoneRecord.Key)
        case erasure(RoomUser)
        case recordedTrack(RoomUser)
    }

    case app(OfApp, RoomName)
    case backend(OfBackend)

    private static let unknown = WebError(
        404,
        "no such route: after the room come users/<user>, users/<user>/track, positions, events, events/<name>, track, zones, "
            + "zones/<name>, bans, bans/<user>, like, reaction, presence or location")

    static func isOurs(_ path: String) -> Bool {
        ["/rooms", "/bans"].contains { path == $0 || path.begins(with: $0 + "/") }
    }

    init(_ method: String, _ path: String) throws(WebError) {
        var levels = path.fields(separatedBy: "/").dropFirst()
        if levels.last == "" { levels.removeLast() }
        guard levels.popFirst() == "rooms" else {
            self = .backend(try Self.user(in: levels).map { .ban($0, nil) } ?? .bans(nil))
            return
        }
        guard let name = levels.popFirst() else {
            self = .backend(.rooms)
            return
        }
        guard let room = name.percentDecoded.flatMap(RoomName.init) else { throw WebError(404, RoomName.rule) }
        if levels.count == 3, levels.first == "users", levels.last == "track",
            let user = try Self.user(in: levels.dropFirst().dropLast())
        {
            self = .backend(.recordedTrack(RoomUser(user, in: room)))
            return
        }
        switch (levels.popFirst(), try Self.user(in: levels)) {
        case (nil, _): self = method == "PUT" || method == "DELETE" ? .backend(.settings(room)) : .app(.room, room)
        case ("positions", nil): self = .app(.positions, room)
        case ("events", nil): self = .app(.events, room)
        case ("events", let name?): self = .backend(.announcement(room, name: name.text))
        case ("track", nil): self = .app(.track, room)
        case ("users", let user?):
            self = method == "DELETE" ? .backend(.erasure(RoomUser(user, in: room))) : .app(.user(user), room)
        case ("zones", nil): self = .app(.zones, room)
        case ("zones", let name?): self = .backend(.zone(ZoneRecord.Key(name.text, in: room)))
        case ("bans", let user): self = .backend(user.map { .ban($0, room) } ?? .bans(room))
        case (let name?, let user):
            guard let kind = Signal.Kind(rawValue: name) else { throw Self.unknown }
            self = .app(.signal(kind, user), room)
        }
    }

    /// For the log, with no user.
    var name: String {
        switch self {
        case .app(.room, let room), .backend(.settings(let room)): "/rooms/\(room)"
        case .app(.user, let room): "/rooms/\(room)/users"
        case .app(.positions, let room): "/rooms/\(room)/positions"
        case .app(.events, let room), .backend(.announcement(let room, _)): "/rooms/\(room)/events"
        case .app(.signal(let kind, _), let room): "/rooms/\(room)/\(kind)"
        case .app(.track, let room): "/rooms/\(room)/track"
        case .app(.zones, let room): "/rooms/\(room)/zones"
        case .backend(.zone(let key)): "/rooms/\(key.room)/zones"
        case .backend(.erasure(let key)), .backend(.recordedTrack(let key)): "/rooms/\(key.room)/users"
        case .backend(.rooms): "/rooms"
        case .backend(.bans(let room)), .backend(.ban(_, let room)): (room.map { "/rooms/\($0)" } ?? "") + "/bans"
        }
    }

    /// All that its path takes.
    var methods: [String] {
        switch self {
        case .app(.room, _), .backend(.settings): ["GET", "HEAD", "PUT", "DELETE"]
        case .app(.user, _), .backend(.erasure): ["GET", "HEAD", "DELETE"]
        case .app(.positions, _), .app(.zones, _), .backend(.rooms), .backend(.bans), .backend(.recordedTrack):
            ["GET", "HEAD"]
        case .app(.events, _): ["GET"]
        case .app(.signal, _), .backend(.announcement): ["POST"]
        case .app(.track, _): ["GET", "POST"]
        case .backend(.ban), .backend(.zone): ["PUT", "DELETE"]
        }
    }

    /// For the `Allow` header.
    var allowedMethods: String { (methods + ["OPTIONS"]).joined(separator: ", ") }

    var isRead: Bool { parameters != nil }

    /// Nil for a route that sends, since trackers add parameters of their own.
    private var parameters: [String]? {
        switch self {
        case .app(.room, _), .app(.positions, _), .app(.zones, _): ["token", "limit", "after"]
        case .app(.user, _): ["token"]
        case .app(.events, _): ["token", "present", "last_event_id", "lastEventId"]
        case .backend(.rooms): ["prefix", "limit", "after"]
        case .backend(.bans): ["limit", "after"]
        case .backend(.recordedTrack): TrackQuery.keys
        case .app(.signal, _), .app(.track, _), .backend(.settings), .backend(.announcement), .backend(.ban),
            .backend(.zone), .backend(.erasure):
            nil
        }
    }

    /// A filter that was ignored would give a wrong answer that looks right. Libraries add `_` or `r` to get past caches.
    func checkParameters(in query: FormFields) throws(WebError) {
        guard let parameters, let unknown = query.fields.first(where: { !(parameters + ["_", "r"]).contains($0.name) })
        else { return }
        // The name is not logged, since a token that has lost its `token=` would stand there.
        var error = WebError(400, "this route takes only these parameters: " + parameters.joined(separator: ", "))
        error.detail = "'\(unknown.name.excerpt)' is unknown"
        throw error
    }

    /// Of the levels that are left of a path.
    private static func user(in levels: ArraySlice<String>) throws(WebError) -> UserID? {
        guard let level = levels.first else { return nil }
        guard levels.count == 1 else { throw WebError(404, "no such route: a '/' in a user id is written %2F") }
        guard let user = level.percentDecoded.flatMap(UserID.init) else { throw WebError(400, UserID.rule) }
        return user
    }
}
