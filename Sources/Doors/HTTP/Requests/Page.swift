import JSON
import Net
import Signals
import Text

/// Picks the first users after a given one, by id, out of a room that is in no order. It takes a step at a time.
struct Page {
    /// Looking through so many is as much work as one request.
    static let usersInRequest = 100
    private static let mostBytes = 4 << 20
    private static let usersInStep = 32

    private let after: UserID?
    private let limit: Int
    private var chosen: Set<UserID> = []
    /// Set once there are more than a page's. Nobody beyond it is on this page.
    private var last: UserID?
    /// Nil until the whole room has been read.
    private var unadded: ArraySlice<UserID>?

    init(_ query: FormFields, atMost most: Int) throws(WebError) {
        limit = try Self.limit(in: query, usual: most, most: most)
        after = query["after"].flatMap(UserID.init)
        guard after != nil || query["after"] ?? "" == "" else { throw WebError(400, "after: \(UserID.rule)") }
    }

    static func limit(in query: FormFields, usual: Int, most: Int) throws(WebError) -> Int {
        guard let limit = Int(query["limit"] ?? "\(usual)"), (1...most).contains(limit) else {
            throw WebError(400, "limit is a whole number from 1 to \(most)")
        }
        return limit
    }

    /// `add` gives the size of the answer so far. False when the page is complete.
    mutating func step(reading read: () -> UserID?, adding add: (UserID) -> Int) -> Bool {
        for _ in 0..<Self.usersInStep {
            guard unadded != nil else {
                if let user = read() { consider(user) } else { unadded = keepFirst()[...] }
                continue
            }
            guard let user = unadded?.popFirst() else { return false }
            if add(user) > Self.mostBytes, unadded?.isEmpty == false {
                last = user
                return false
            }
        }
        return true
    }

    /// Nil on the last page.
    func next(at path: String) -> String? {
        func needsEscape(_ scalar: Unicode.Scalar) -> Bool {
            guard scalar.isASCII, case let byte = UInt8(scalar.value) else { return true }
            return !(byte.isLetter || byte.isDigit || "-_.".utf8.contains(byte))
        }
        return last.map { "\(path)?limit=\(limit)&after=" + $0.text.percentEncoded(where: needsEscape) }
    }

    private mutating func consider(_ user: UserID) {
        guard after.map({ user > $0 }) != false, last.map({ user <= $0 }) != false else { return }
        chosen.insert(user)
        if chosen.count > 2 * limit { chosen = Set(keepFirst()) }
    }

    private mutating func keepFirst() -> [UserID] {
        let first = Array(chosen.sorted().prefix(limit))
        if chosen.count > limit { last = first.last }
        return first
    }
}

extension Call {
    /// With a list of that name, and `next`.
    func answer(_ empty: Page, of name: String, keys: [UserID], entry: @escaping (UserID) -> Bytes?) {
        var page = empty
        var list = EncodedList()
        let add = { (key: UserID) -> Int in
            if let entry = entry(key) { list.append(entry) }
            return list.size
        }
        var unread = keys.makeIterator()
        door.longAnswers.write(among: keys.count) { [self] in
            if !hasHungUp, page.step(reading: { unread.next() }, adding: add) { return true }
            let body = (["next": page.next(at: request.path)] as JSONObject).encoded(adding: [name: list])
            answer(HTTPResponse(status: 200, contentType: "application/json", body: body))
            return false
        }
    }
}
