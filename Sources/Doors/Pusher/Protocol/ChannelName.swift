import JSON
import Signals
import Text

/// A legal Pusher channel name, whose prefix says who may subscribe.
package struct ChannelName: Hashable, Sendable, CustomStringConvertible, JSONRepresentable {
    package enum Kind: Sendable {
        case `public`, `private`, presence
        /// `#server-to-user-<id>`, for the sockets that are signed in as that user.
        case user

        /// Whether a subscription needs the backend's signature.
        var isSigned: Bool { self == .private || self == .presence }
    }

    package static let rule = "a channel name is 1 to 200 letters, digits or any of _ - = @ , . ;"

    private static let userPrefix = "#server-to-user-"
    static let cachePrefixes = ["cache-", "private-cache-", "private-encrypted-cache-", "presence-cache-"]

    /// A user's id may be any text, so names are compared as bytes.
    private let name: ExactText

    package init?(_ text: String) {
        name = ExactText(text)
        let isPlain = text.utf8.allSatisfy { $0.isLetter || $0.isDigit || "_-=@,.;".utf8.contains($0) }
        guard isPlain ? (1...200).contains(text.utf8.count) : user != nil else { return nil }
    }

    package var text: String { name.text }

    package var kind: Kind {
        if text.begins(with: Self.userPrefix) { return .user }
        return text.begins(with: "presence-") ? .presence : text.begins(with: "private-") ? .private : .public
    }

    /// A private channel whose data only the app's backend and its clients can read.
    package var isEncrypted: Bool { text.begins(with: "private-encrypted-") }
    /// Whether a new subscriber is sent the last event.
    package var isCached: Bool { Self.cachePrefixes.contains(where: text.begins) }
    /// Whose channel it is, if its kind is `user`.
    package var user: UserID? { text.removing(prefix: Self.userPrefix).flatMap(UserID.init) }

    package var description: String { text }
    package var json: JSONValue { .string(text) }

    var address: DoorAddress { DoorAddress(.pusher, text) }
}

extension ChannelName {
    /// Nil for another door's address, and for a user's.
    init?(_ address: DoorAddress) {
        guard address.door == .pusher else { return nil }
        self.init(address.name)
    }
}
