import Text

/// Why a relay is not in its hosted room, in words for an operator.
package struct RelayFailure: Error, Equatable {
    package let reason: String
    /// Trying again is unlikely to help until someone changes the credentials.
    package let isAboutToken: Bool

    package init(_ reason: String, isAboutToken: Bool = false) {
        self.reason = reason
        self.isAboutToken = isAboutToken
    }

    /// Adds the service's own words, less any that could be a token or a socket's URL.
    init(_ reason: String, quoting words: String?, hiding secret: String = "", isAboutToken: Bool = false) {
        let quote = words?.replacingBytes(of: secret, with: "…").fields(separatedBy: " ").map { word in
            word.utf8.count > 20 || word.utf8.contains { $0 == "/" || $0 == "=" } ? "…" : word
        }
        self.init(reason + (quote.map { " (\($0.joined(separator: " ").excerpt))" } ?? ""), isAboutToken: isAboutToken)
    }

    func repeats(_ earlier: Self?) -> Bool { self == earlier || isAboutToken && earlier?.isAboutToken == true }
}
