import Config
import Doors

extension VideoSDKSettings {
    mutating func read(_ section: Section) {
        section.live.set(&secrets, "secret", .secrets)
        section.live.set(&likes, "likes", .list(of: .emoji))
        section.live.group("history") { history = HistoryLimits($0) }
    }
}

extension HistoryLimits {
    fileprivate init(_ section: Section) {
        self.init()
        section.live.set(&messages, "messages", .integer(1...10_000))
        section.live.set(&size, "size", .size)
        section.live.set(&lifetime, "lifetime", .duration)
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
