import JSON
import Text

/// What is shown of one user to someone who follows them, such as a customer with a tracking link.
package struct FollowerView: Hashable, Sendable {
    package let user: UserID
    package var showsPresence = true
    /// The keys of `data` and `info` that are shown. The others may hold a phone number or someone else's address.
    package var shownKeys: Set<ExactText> = []
    /// The names of the zones that are shown, in which `*` stands for any text.
    package var zonePatterns: [String] = []

    package init(of user: UserID) { self.user = user }

    package func showing(_ signal: Signal) -> Signal {
        var shown = signal
        shown.data = shownPart(of: signal.data)
        shown.info = shownPart(of: signal.info?.object)?.json
        return shown
    }

    package func shows(zone: String) -> Bool { zonePatterns.contains { zone.matches(wildcards: $0) } }

    private func shownPart(of object: JSONObject?) -> JSONObject? {
        let fields = object?.fields.filter { shownKeys.contains(ExactText($0.key)) } ?? []
        return fields.isEmpty ? nil : JSONObject(fields: fields)
    }
}
