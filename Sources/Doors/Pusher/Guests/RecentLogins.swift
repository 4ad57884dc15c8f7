/// The last guest to log in from each address, for apps that keep no cookies.
struct RecentLogins {
    // When `newer` fills it replaces `older`, so the addresses that have been quiet longest are forgotten.
    private var newer: [String: Guest] = [:]
    private var older: [String: Guest] = [:]

    subscript(address: String) -> Guest? { newer[address] ?? older[address] }

    mutating func loggedIn(_ guest: Guest, from address: String, limit: Int) {
        if newer[address] == nil, newer.count >= limit {
            older = newer
            newer = [:]
        }
        newer[address] = guest
    }
}
