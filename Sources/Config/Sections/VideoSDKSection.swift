import VideoSDK

extension VideoSDKSettings {
    init(_ section: Section, _ context: DoorContext) {
        self.init(rooms: context.rooms.videosdk)
        limits = context.limits.app
        secret = section.value("secret", context.secret)
        section.set(&likes, "likes", .list(of: .emoji))
        history = section.section("history") { HistoryLimits($0) } ?? history
    }
}

extension HistoryLimits {
    fileprivate init(_ section: Section) {
        self.init()
        section.set(&messages, "messages", .integer(1...10_000))
        section.set(&size, "size", .size)
        section.set(&lifetime, "lifetime", .duration)
    }
}

extension VideoSDKRoom {
    init?(_ section: Section, _ room: inout RoomNaming) {
        guard let id = room.read("room", in: section, as: .name("a VideoSDK room id") { _ in true }, of: .videosdk)
        else { return nil }
        self.init(id: id)
    }
}

extension ValueType<String> {
    fileprivate static var emoji: Self {
        .scalar(.text, "an emoji, or text of up to 64 bytes") { $0.utf8.count <= 64 ? $0 : nil }
    }
}
