import Config
import Formats
import Signals
import Text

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
