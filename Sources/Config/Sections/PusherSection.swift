import Pusher
import Signals
import Text

extension PusherSettings {
    init?(_ section: Section, _ context: DoorContext) {
        let appID = section.require("app_id", .urlWord)
        let key = section.require("key", .urlWord)
        let secret = section.require("secret", context.secret)
        // The rest is read even without these, for its problems.
        self.init(appID: appID ?? "", key: key ?? "", secret: secret ?? .init(""), rooms: context.rooms.pusher)
        section.set(&clientEvents, "client_events", .boolean)
        section.set(&guestRoom, "guests", .guestRoom)
        section.set(&activityTimeout, "activity_timeout", .duration(1...86_400))
        section.set(&pongTimeout, "pong_timeout", .duration)
        section.set(&pathPrefix, "path_prefix", .pathPrefix)
        section.set(&subscriptionCounts, "subscription_counts", .boolean)
        section.set(&watchlists, "watchlists", .boolean)
        authorizationTimeout = section.value("authorization_timeout", .duration)
        section.set(&cachedChannels, "cached_channels", .count)
        section.set(&cacheSize, "cache_size", .size)
        webhooks = section.list("webhooks", shorthand: "url") { WebhookSettings($0) }
        limits = context.limits.app
        guestLimit = context.limits.guests ?? guestLimit

        if let guestRoom, !context.rooms.hasProblems, rooms[guestRoom] ?? PusherRoom() == PusherRoom() {
            section.complain(
                about: "guests", "serves the room '\(guestRoom)', which has no Pusher channels",
                "Add 'pusher: { likes: likes, presence: presence-chat }' under rooms.\(guestRoom).")
        }
        guard appID != nil, key != nil, secret != nil else { return nil }
    }
}

extension PusherRoom {
    init(_ section: Section, _ room: inout RoomNaming) {
        self.init(
            likes: room.read("likes", in: section, as: .likesChannel, of: .pusher),
            presence: room.read("presence", in: section, as: .presenceChannel, of: .pusher))
        location = section.value("location", .positionChannel)
        if location?.mentions(.room) == false && room.isTemplate {
            section.complain(about: "location", "would be the same for every room", "Put {room} in it, before {user}.")
        }
    }
}

extension ValueType<NameTemplate> {
    fileprivate static var likesChannel: Self {
        .name("a channel that is not encrypted; " + ChannelName.rule) {
            ChannelName($0).map { !$0.isEncrypted && $0.kind != .user } ?? false
        }
    }

    fileprivate static var presenceChannel: Self {
        .name("a channel that starts with presence-; " + ChannelName.rule) { ChannelName($0)?.kind == .presence }
    }
}

extension ValueType<String> {
    /// The id and the key stand in URLs as they are, and the key before the colon of a signature.
    fileprivate static var urlWord: Self {
        .scalar(.text, "letters, digits or any of - _ . ~") {
            $0.utf8.allSatisfy { $0.isLetter || $0.isDigit || "-_.~".utf8.contains($0) } ? $0 : nil
        }
    }

    fileprivate static var pathPrefix: Self {
        .scalar(.text, "a path such as /ws, of letters, digits or any of - _ . ~ /") { text in
            guard text.utf8.allSatisfy({ $0.isLetter || $0.isDigit || "-_.~/".utf8.contains($0) }) else { return nil }
            return text.fields(separatedBy: "/").filter { !$0.isEmpty }.map { "/" + $0 }.joined()
        }
    }
}

extension ValueType<RoomName?> {
    fileprivate static var guestRoom: Self {
        .scalar(.text, "true, false or a room's name") { text -> RoomName?? in
            guard let isOn = Bool(word: text) else { return RoomName(text).map { $0 } }
            return .some(isOn ? .lobby : nil)
        }
    }
}

extension ValueType<NameTemplate> {
    fileprivate static var positionChannel: Self {
        .scalar(
            .text,
            "a private channel, not encrypted or cached, with {user} after any {room}, such as private-van-{user}"
        ) { text in
            NameTemplate(text).suitsPositionChannels ? NameTemplate(text) : nil
        }
    }
}
