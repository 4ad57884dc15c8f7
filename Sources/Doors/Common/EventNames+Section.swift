import Config
import Formats
import Signals
import Text

extension AudienceRules {
    /// From a room's entry.
    init(_ room: Section) {
        self.init()
        room.live.set(&keepsTotals, "totals", .boolean)
        room.live.group("presence") { section in
            section.live.set(&grace, "grace", .duration(0...600))
            section.live.set(&remember, "remember", .duration(0...31_622_400))
        }
        room.live.group("reactions") { section in
            allowed = section.live.value("allow", .list(of: .emoji)).map(EmojiList.init)
            perUser = section.live.value("per_user", .integer(1...10_000))
            perAddress = section.live.value("per_address", .integer(1...1_000_000))
        }
    }
}

extension ValueType<String> {
    fileprivate static var emoji: Self {
        .scalar(.text, "an emoji, or another reaction of up to 64 bytes with no comma or space") { text in
            // Several in one item would match nothing.
            let emoji = text.trimmed
            return (1...64).contains(emoji.utf8.count) && !emoji.utf8.contains { $0 == "," || $0.isSpace } ? emoji : nil
        }
    }
}

extension EventNames {
    /// Reads a door's `names`. `usual` has each key with the name that it replaces.
    package init(_ door: Section, usual: KeyValuePairs<String, String>, as type: ValueType<String>) {
        var renamed: [String: String] = [:]
        door.live.group("names") { section in
            for (key, name) in usual { renamed[name] = section.live.value(key, type) }
            for (key, name) in usual {
                guard let own = renamed[name],
                    let other = usual.first(where: { $0.key != key && (renamed[$0.value] ?? $0.value) == own }),
                    Set([key, other.key]) != ["location", "update"]
                else { continue }
                section.complain(about: key, "is '\(own.excerpt)', as is '\(other.key)'", "Give each its own name.")
            }
        }
        self.init(renamed)
    }
}
