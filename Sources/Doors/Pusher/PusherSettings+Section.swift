import Config
import Doors
import Formats
import Signals
import Text

extension PusherSettings {
    mutating func read(_ section: Section, _ surroundings: DoorSurroundings) {
        appID = section.live.require("app_id", .urlWord) ?? appID
        key = section.live.require("key", .urlWord) ?? key
        if let listed = section.live.require("secret", .secrets), !listed.isEmpty {
            secrets = listed
        } else if !section.hasProblems {
            section.complain(about: "secret", "is empty", "Give a secret, or a list of them.")
        }
        section.live.set(&clientEvents, "client_events", .boolean)
        section.live.set(&guestRoom, "guests", .guestRoom)
        section.live.set(&activityTimeout, "activity_timeout", .duration(1...86_400))
        section.live.set(&pongTimeout, "pong_timeout", .duration)
        section.live.set(&pathPrefix, "path_prefix", .pathPrefix)
        section.live.set(&subscriptionCounts, "subscription_counts", .boolean)
        section.live.set(&watchlists, "watchlists", .boolean)
        authorizationTimeout = section.live.value("authorization_timeout", .duration)
        section.live.set(&cachedChannels, "cached_channels", .count)
        section.live.set(&cacheSize, "cache_size", .size)
        webhooks = section.fixed("webhooks") { $0.list("webhooks", shorthand: "url") { WebhookSettings($0) } }
        limits = surroundings.limits
        guestLimit = surroundings.ownLimits["guests"] ?? guestLimit
        publicChannelLimit = surroundings.ownLimits["public_channels"] ?? publicChannelLimit

        if let guestRoom, !surroundings.roomsHaveProblems, rooms[guestRoom] ?? PusherRoom() == PusherRoom() {
            section.complain(
                about: "guests", "serves the room '\(guestRoom)', which has no Pusher channels",
                "Add 'pusher: { likes: likes, presence: presence-chat }' under rooms.\(guestRoom).")
        }
    }
}

extension PusherRoom {
    init(_ section: Section, _ room: inout RoomNaming) {
        self.init(
            likes: room.read("likes", in: section, as: .likesChannel, of: .pusher),
            presence: room.read("presence", in: section, as: .presenceChannel, of: .pusher))
        location = section.live.value("location", .positionChannel)
        section.live.set(&shownKeys, "show", .list(of: .text))
        section.live.set(&shownZones, "zones", .list(of: .text))
        for key in ["show", "zones"] where section.has(key) && !section.has("location") {
            section.complain(about: key, "is only for followers' channels", "Add 'location', or leave it out.")
        }
        let usual: KeyValuePairs = [
            "like": PusherFormat.like, "reaction": PusherFormat.reaction, "location": PusherFormat.location,
            "stats": PusherFormat.stats,
        ]
        names = EventNames(section, usual: usual, as: .eventName)
        events = section.live.value("events", .list(of: .clientEventName))
        if PusherFormat.likesChannel(under: names) == .presence, presence == nil, !section.has("presence") {
            section.complain(
                about: "names", "makes a like a client event, which travels on the presence channel", "Add 'presence'.")
        }
        if names[PusherFormat.stats].begins(with: "client-") {
            section.complain(about: "names", "would let any app send stats", "Give stats a name without client-.")
        }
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

    fileprivate static var eventName: Self {
        .scalar(.text, "an event name of at most 200 characters that starts with neither pusher: nor pusher_internal:")
        {
            (try? ChannelEvent.check(name: $0)) == nil ? nil : $0
        }
    }

    fileprivate static var clientEventName: Self {
        .scalar(.text, "the name of a client event, which starts with client-") {
            $0.begins(with: "client-") && (try? ChannelEvent.check(name: $0)) != nil ? $0 : nil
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
