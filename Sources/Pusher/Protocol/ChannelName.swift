import JSON
import Signals
import Text

/// A legal Pusher channel name, whose prefix says who may subscribe.
package struct ChannelName: Hashable, Sendable, CustomStringConvertible, JSONRepresentable {
    package enum Kind: Sendable { case `public`, `private`, presence }

    package static let rule = "a channel name is 1 to 200 letters, digits or any of _ - = @ , . ;"

    package let text: String

    package init?(_ text: String) {
        guard (1...200).contains(text.utf8.count),
            text.utf8.allSatisfy({ $0.isLetter || $0.isDigit || "_-=@,.;".utf8.contains($0) })
        else { return nil }
        self.text = text
    }

    package var kind: Kind {
        text.begins(with: "presence-") ? .presence : text.begins(with: "private-") ? .private : .public
    }

    package var description: String { text }
    package var json: JSONValue { .string(text) }

    var address: DoorAddress { DoorAddress(.pusher, text) }
}
