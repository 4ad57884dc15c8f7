import JSON
import Signals
import Text

/// Looks through all of a room for a part of an id or a name, for a console that lists only some of its users.
struct UserSearch {
    private static let resultLimit = 50
    private static let usersInStep = 20

    private let text: String
    private let wanted: String
    private let users: AnyIterator<UserID>
    private var found: [UserID: JSONObject] = [:]
    private var hasBegun = false
    private(set) var isOver = false

    init(for text: String, among users: AnyIterator<UserID>) {
        self.text = text
        self.users = users
        wanted = text.lowercased()
    }

    /// Gives a message at once for a whole id, and one at the end.
    mutating func step(view: (UserID) -> UserView) -> JSONObject? {
        guard hasBegun else {
            hasBegun = true
            guard let exact = UserID(text).map(view), exact.isKnown else { return nil }
            found[exact.user] = exact.summary
            return message
        }
        for _ in 0..<Self.usersInStep {
            guard found.count < Self.resultLimit, let user = users.next().map(view) else {
                isOver = true
                return message
            }
            if user.isKnown, matches(user.user.text) || user.name.map(matches) == true {
                found[user.user] = user.summary
            }
        }
        return nil
    }

    private func matches(_ text: String) -> Bool { text.lowercased().contains(text: wanted) }

    private var message: JSONObject { ["type": "found", "text": text, "users": Array(found.values), "isOver": isOver] }
}
