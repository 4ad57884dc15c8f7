import Signals

/// What the `videosdk` format needs. The other keys are checked, and nothing uses them.
struct VideoSDKSection {
    let likes: [String]?

    init(_ section: Section, _ context: DoorContext) {
        _ = section.value("secret", context.secret)
        likes = section.value("likes", .list(of: .emoji))
    }

    static func checkRoom(_ section: Section, _ room: inout RoomNaming) {
        _ = room.read("room", in: section, as: .name("a VideoSDK room id") { _ in true }, of: .videosdk)
        section.section("relay") {
            _ = $0.require("room", .text)
            _ = $0.require("token", .secret)
        }
    }
}

extension ValueType<String> {
    fileprivate static var emoji: Self {
        .scalar(.text, "an emoji, or text of up to 64 bytes") { $0.utf8.count <= 64 ? $0 : nil }
    }
}
