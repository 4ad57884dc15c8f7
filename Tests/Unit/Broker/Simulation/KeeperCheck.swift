import JSON
import MQTT
import Signals
import Testing
import Text
import Time

/// Compares what a quiet `KeeperSchedule` has come to with the truth.
struct KeeperCheck {
    let label: String
    let truth: KeeperTruth
    let rules: KeeperRules
    let users: [RoomUser]
    let broker: ModelBroker
    let isCalm: Bool

    /// A visit outlasts its position, unless a leader has heard that deleted. A broker that loses its session loses that.
    private var visitors: Set<RoomUser> {
        let unheard = users.filter { user in
            !isCalm && rules.depot != nil && truth.positions[user] == nil
                && broker.store["live/\(user.room)/zone/depot/\(user.user)"] != nil
        }
        return Set(truth.positions.filter { $0.value == rules.depot }.keys).union(unheard)
    }

    /// Every gateway holds just what the broker retains, so all agree.
    func tables(of gateway: ModelKeeper) {
        let filters = ["+/ban/+", "+/totals", "+/seen/+", "+/zone/+/+", "_gateways/_tables/+/+/#"]
        let stored = broker.retained { topic in filters.contains { topic.matches(filter: "live/" + $0) } }
        let expected = stored.map { (String($0.topic.dropFirst("live/".count)), $0.payload.text ?? "") }
        compare(gateway.records, with: Dictionary(uniqueKeysWithValues: expected), as: "a gateway's tables")
    }

    func bans(of trolls: [RoomUser]) {
        for troll in trolls where !truth.unsureBans.contains(troll) {
            let state = field("state", on: "live/\(troll.room)/ban/\(troll.user)")?.string
            let ban = truth.bans[troll].flatMap { $0.until ?? .infinity > broker.now ? $0 : nil }
            expect(state, is: ban.map { $0.isMute ? "mute" : "ban" }, as: "the ban of \(troll.user) in \(troll.room)")
        }
    }

    func totals(in rooms: [RoomName]) {
        for room in rooms {
            let likes = field("likes", on: "live/\(room)/totals")?.number?.integer ?? 0
            let most = truth.mostLikes(in: room)
            let isExact = isCalm && !truth.unsureResets.contains(room)
            let least = isExact ? most : truth.leastLikes["live/\(room)/totals"] ?? 0
            if likes > most || likes < least {
                Issue.record("\(label): \(room) has \(likes) of \(most) likes")
            }
        }
    }

    func lastSeen(on wall: (Seconds) -> Timestamp) {
        for user in users {
            let text = field("last_seen", on: "live/\(user.room)/seen/\(user.user)")?.string
            let age = text.flatMap(Timestamp.init(iso8601:)).map { wall(broker.now).seconds - $0.seconds }
            if age ?? 0 > Double(rules.remember) { Issue.record("\(label): \(user.user) is remembered too long") }
            guard let departure = truth.departures[user] else { continue }
            let error = abs(broker.now - (age ?? .infinity) - departure)
            if error > 1.5 { Issue.record("\(label): \(user.user) of \(user.room) was not last seen at \(departure)") }
        }
    }

    func visits() {
        let stored = broker.retained { $0.matches(filter: "live/+/zone/+/+") }.map(\.topic)
        let expected = visitors.map { "live/\($0.room)/zone/depot/\($0.user)" }
        expect(stored.sorted(), is: expected.sorted(), as: "the visits")
    }

    /// Of the URL and of the plain topics. To have said nothing is to have said "gone".
    func words(_ words: [String: String]) {
        for user in users where !truth.unsureWords.contains(user) {
            let name = "\(user.room)/\(user.user)"
            let presence = truth.members.contains(user) ? "online" : "offline"
            expect(words[name + "/presence"] ?? "offline", is: presence, as: "the URL's word on \(name)")
            expect(words["plain/" + name] ?? "offline", is: presence, as: "the plain topic's word on \(name)")
            let crossing = visitors.contains(user) ? "enter" : "leave"
            expect(words[name + "/zonedepot"] ?? "leave", is: crossing, as: "the URL's crossing of \(name)")
        }
    }

    func outputs(_ stored: [String: String], isOurs: Bool) {
        var expected: [String: String] = [:]
        for user in truth.members {
            let name = "\(user.room)/\(user.user)"
            expected["here/" + name] = "online"
            expected["counts/\(user.room)"] = "\(truth.members.count { $0.room == user.room }) 0"
            guard let folder = rules.folder else { continue }
            expected["\(folder)/pins/\(name)"] = truth.positions[user].map { String($0) }
        }
        for user in visitors {
            if let folder = rules.folder { expected["\(folder)/depot/\(user.room)/\(user.user)"] = "enter" }
        }
        let found = stored.filter { topic, word in
            guard expected[topic] == nil else { return true }
            let isUnsure = truth.unsureGhosts.contains { topic.hasSuffix("/\($0.room)/\($0.user)") }
            // Our own broker loses its outputs along with their records.
            let hasLostRecords = truth.hasLostRecords && !isOurs
            return word != "offline" && word != "0 0" && !isUnsure && !hasLostRecords
        }
        compare(found, with: expected, as: "the retained outputs on \(isOurs ? "our" : "the vendor's") broker")
    }

    private func field(_ name: String, on topic: String) -> JSONValue? {
        broker.retained { $0 == topic }.first.flatMap { try? JSONValue(parsing: $0.payload) }?[name]
    }

    private func compare(_ found: [String: String], with expected: [String: String], as what: String) {
        for key in Set(found.keys).union(expected.keys).sorted() {
            expect(found[key], is: expected[key], as: "in \(what), \(key)")
        }
    }

    private func expect<Value: Equatable>(_ found: Value?, is expected: Value?, as what: String) {
        guard found != expected else { return }
        let texts = [found, expected].map { $0.map { "\($0)" } ?? "nothing" }
        Issue.record("\(label): \(what) is \(texts[0]), and should be \(texts[1])")
    }
}
