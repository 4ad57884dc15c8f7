import Signals
import Text

/// What a path of the HTTP API asks for.
enum APIRoute: Equatable {
    case events, batchEvents, channels
    case channel(ChannelName)
    case users(ChannelName)
    case terminate(UserID)

    /// Nil if the path, which is without the configured prefix, is not the API's.
    init?(path: String, appID: String) throws(APIError) {
        if let (app, route) = path.removing(prefix: "/apps/")?.cut(at: "/") {
            guard app.isExactly(appID) else { throw .notFound("no app has this id") }
            try self.init(route)
        } else if let route = path.removing(prefix: "/"), Self.terminatedUser(in: route) != nil {
            // Python's SDK leaves out `/apps/<id>` here.
            try self.init(route)
        } else {
            return nil
        }
    }

    private init(_ route: String) throws(APIError) {
        if let user = Self.terminatedUser(in: route) {
            guard let user = user.percentDecoded.flatMap(UserID.init) else { throw .badRequest(UserID.rule) }
            self = .terminate(user)
            return
        }
        let parts = route.fields(separatedBy: "/")
        switch (parts[0], parts.count) {
        case ("events", 1): self = .events
        case ("batch_events", 1): self = .batchEvents
        case ("channels", 1): self = .channels
        case ("channels", 2): self = .channel(try Self.channel(parts[1]))
        case ("channels", 3) where parts[2] == "users": self = .users(try Self.channel(parts[1]))
        default: throw .notFound("the API has no route '\(route.excerpt)'")
        }
    }

    var method: String {
        switch self {
        case .events, .batchEvents, .terminate: "POST"
        case .channels, .channel, .users: "GET"
        }
    }

    private static func terminatedUser(in route: String) -> String? {
        route.removing(prefix: "users/")?.removing(suffix: "/terminate_connections")
    }

    private static func channel(_ text: String) throws(APIError) -> ChannelName {
        guard let channel = text.percentDecoded.flatMap({ ChannelName($0) }) else {
            throw .badRequest(ChannelName.rule)
        }
        return channel
    }
}
