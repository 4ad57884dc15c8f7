import Signals
import Text

/// The channels that each carry one user's position, such as `private-van-{user}`. A channel has at most one meaning,
/// so it can never carry two users'.
struct PositionChannels: Equatable {
    private let templates: RoomCatalog<NameTemplate>
    /// The named rooms, by what stands before `{user}` in their channels. Of rooms with one template only the first
    /// can have a channel, so only that is here.
    private var roomsByPrefix: [String: [RoomName]] = [:]
    private var prefixLengths: Set<Int> = []

    init(_ rooms: RoomCatalog<PusherRoom>) {
        templates = RoomCatalog(named: rooms.named.mapValues { $0?.location }, template: rooms.template?.location)
        var seen: Set<String> = []
        for room in templates.named.keys.sorted() {
            guard let template = templates[room]?.filled(room: room), seen.insert(template).inserted else { continue }
            let prefix = NameTemplate(template).prefix
            roomsByPrefix[prefix, default: []].append(room)
            prefixLengths.insert(prefix.utf8.count)
        }
    }

    /// Whether it holds `{user}` once, after any `{room}` and apart from it.
    static func isWellFormed(_ template: NameTemplate) -> Bool {
        template.placeholders == [.user] || template.placeholders == [.room, .user] && !template.texts[1].isEmpty
    }

    /// What a channel name cannot hold, and `=` itself, is written as `=` and the hex of each byte.
    static func channel(of key: RoomUser, by template: NameTemplate) -> ChannelName? {
        let escaped = key.user.text.percentEncoded { $0 == "=" || ChannelName(String($0)) == nil }
        return ChannelName(template.filled(room: key.room, user: escaped.replacingBytes(of: "%", with: "=")))
    }

    func channel(of key: RoomUser) -> ChannelName? {
        guard let channel = templates[key.room].flatMap({ Self.channel(of: key, by: $0) }) else { return nil }
        return user(of: channel) == key ? channel : nil
    }

    func user(of channel: ChannelName) -> RoomUser? {
        guard channel.kind == .private else { return nil }
        let named = prefixLengths.flatMap { roomsByPrefix[String(channel.text.prefix($0))] ?? [] }
        for room in named.sorted() {
            if let key = user(of: channel, in: room) { return key }
        }
        guard let room = templateRoom(of: channel), templates.named[room] == nil else { return nil }
        return user(of: channel, in: room)
    }

    private func user(of channel: ChannelName, in room: RoomName) -> RoomUser? {
        guard let template = templates[room],
            let escaped = NameTemplate(template.filled(room: room)).value(in: channel.text),
            let user = escaped.replacingBytes(of: "=", with: "%").percentDecoded.flatMap(UserID.init)
        else { return nil }
        let key = RoomUser(user, in: room)
        return Self.channel(of: key, by: template) == channel ? key : nil
    }

    /// The shortest that fits, where the separator could also be part of a room's name.
    private func templateRoom(of channel: ChannelName) -> RoomName? {
        guard let template = templates.template, template.mentions(.room),
            let rest = channel.text.removing(prefix: template.prefix)
        else { return nil }
        let separator = template.texts[1]
        return rest.indices.lazy.compactMap { String(rest[..<$0]).removing(suffix: separator).flatMap(RoomName.init) }
            .first
    }
}

extension NameTemplate {
    /// Whether it gives private channels that are neither encrypted nor cached, one for each user.
    var suitsPositionChannels: Bool {
        guard PositionChannels.isWellFormed(self), prefix.begins(with: "private-"),
            let channel = PositionChannels.channel(of: RoomUser(.anonymous, in: .lobby), by: self)
        else { return false }
        return !channel.isEncrypted && !channel.isCached
    }
}
