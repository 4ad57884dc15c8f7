import Time

/// What is retained on `<root>/<room>/seen/<user>`.
package struct LastSeen: Equatable, Sendable {
    /// A name, or a position's other fields, that take more are left out, so that a limit on the count bounds the size.
    private static let largestPart = 1024

    package let user: UserID
    package let name: String?
    package let time: Timestamp
    /// Their last position, with its own time.
    package let location: Signal?

    package init(_ user: UserID, name: String?, time: Timestamp, location: Signal?) {
        self.user = user
        self.name = name.flatMap { $0.utf8.count > Self.largestPart ? nil : $0 }
        self.time = time
        self.location = location.map { whole in
            var kept = Signal(whole.body, user: user, data: whole.data)
            kept.time = whole.time
            if kept.footprint > Self.largestPart { kept.data = nil }
            return kept
        }
    }
}
