import Net
import Signals
import Text

/// What a path under `/rooms/<room>` asks for.
enum Route: Equatable {
    case room
    case user(UserID)
    case positions
    case events
    case signal(Signal.Kind, UserID?)
    case track
    case ban(UserID)

    static let prefix = "/rooms/"

    /// With no user.
    var name: String {
        switch self {
        case .room: ""
        case .user: "/users"
        case .positions: "/positions"
        case .events: "/events"
        case .signal(let kind, _): "/\(kind)"
        case .track: "/track"
        case .ban: "/bans"
        }
    }

    var methods: [String] {
        switch self {
        case .room, .user, .positions: ["GET", "HEAD"]
        case .events: ["GET"]
        case .signal: ["POST"]
        case .track: ["GET", "POST"]
        case .ban: ["PUT", "DELETE"]
        }
    }

    var isRead: Bool { parameters != nil }

    /// Nil for a route that sends, since trackers add parameters of their own.
    private var parameters: [String]? {
        switch self {
        case .room, .positions: ["token", "limit", "after"]
        case .user: ["token"]
        case .events: ["token", "present", "last_event_id", "lastEventId"]
        case .signal, .track, .ban: nil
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

    /// For the `Allow` header.
    var allowedMethods: String { (methods + ["OPTIONS"]).joined(separator: ", ") }

    static func read(_ path: String) throws(WebError) -> (room: RoomName, route: Route) {
        var levels = (path.removing(prefix: prefix) ?? "").fields(separatedBy: "/")
        if levels.count > 1, levels.last == "" { levels.removeLast() }
        guard let room = levels[0].percentDecoded.flatMap(RoomName.init) else { throw WebError(404, RoomName.rule) }
        guard levels.count <= 3 else { throw WebError(404, "no such route: a '/' in a user id is written %2F") }
        let user = levels.count == 3 ? try user(levels[2]) : nil
        switch (levels.dropFirst().first, user) {
        case (nil, _): return (room, .room)
        case ("positions", nil): return (room, .positions)
        case ("events", nil): return (room, .events)
        case ("track", nil): return (room, .track)
        case ("users", let user?): return (room, .user(user))
        case ("bans", let user?): return (room, .ban(user))
        case (let name?, _):
            guard let kind = Signal.Kind(rawValue: name) else { throw unknown }
            return (room, .signal(kind, user))
        }
    }

    private static let unknown = WebError(
        404,
        "no such route: after the room come users/<user>, positions, events, track, bans/<user>, "
            + "like, reaction, presence or location")

    private static func user(_ level: String) throws(WebError) -> UserID {
        guard let user = level.percentDecoded.flatMap(UserID.init) else { throw WebError(400, UserID.rule) }
        return user
    }
}
