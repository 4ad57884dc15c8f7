import JSON
import MQTT
import Text
import Time

/// Knows what devices have sent and what an output has said, and finds where the second falls short of the first.
struct DeliveryOracle {
    /// What each user's events should be, in order, and what they were the first time that each id was heard.
    private var owed: [String: [String]] = [:]
    private var firsts: [String: [String]] = [:]
    private var byID: [String: String] = [:]
    private var repeats = 0
    private var confusions: [String] = []
    private var inside: Set<String> = []
    private var cheerTimes: [Seconds] = []
    private var count = 0

    mutating func cheer(isByInput: Bool, at now: Seconds) -> Publication {
        count += 1
        cheerTimes.append(now)
        owed[isByInput ? "button" : "fan", default: []].append("\(count)")
        return Publication(isByInput ? "button/button" : "live/vans/reaction/fan", Bytes("\(count)"))
    }

    /// The longitude tells each fix from the others.
    mutating func fix(of user: String, isInside: Bool) -> Publication {
        count += 1
        let longitude = "1.00\(count)1"
        owed[user, default: []].append(longitude)
        if isInside != inside.contains(user) { owed[user + " zone", default: []].append("\(isInside) \(longitude)") }
        if isInside { inside.insert(user) } else { inside.remove(user) }
        let topic = user.begins(with: "t") ? "tracker/\(user)" : "live/vans/location/\(user)"
        return Publication(topic, Bytes("\(isInside ? 1 : 2),\(longitude)"), retained: true)
    }

    mutating func heard(_ payload: Bytes) {
        guard let event = try? JSONValue(parsing: payload), var user = event["user"]?.string,
            let id = event["event_id"]?.string, event["time"] != nil
        else { return confusions.append("an event lacks its user, id or time: \(payload.text ?? "")") }
        var word = event["emoji"]?.string ?? event["lon"]?.encoded().text ?? "nothing"
        if let isInside = event["inside"]?.bool {
            user += " zone"
            word = "\(isInside) \(word)"
        }
        guard let known = byID.updateValue(user + word, forKey: id) else {
            return firsts[user, default: []].append(word)
        }
        repeats += 1
        if known != user + word { confusions.append("\(known) and \(user + word) have one id") }
    }

    func breaches(totals: JSONValue?, isCalm: Bool, faults: Int) -> [String] {
        var found = confusions
        for user in Set(owed.keys).union(firsts.keys).sorted() {
            let wanted = owed[user] ?? []
            let said = firsts[user] ?? []
            guard wanted != said else { continue }
            let same = zip(wanted, said).prefix { $0 == $1 }.count
            found.append("\(user) went on \(said.dropFirst(same).prefix(3)), not \(wanted.dropFirst(same).prefix(3))")
        }
        if isCalm, repeats > 0 { found.append("\(repeats) events were repeated") }
        let counted = totals?["reactions"]?.object?.fields.compactMap(\.value.number?.integer).reduce(0, +) ?? 0
        let mostInSecond = cheerTimes.map { start in cheerTimes.count { $0 >= start && $0 <= start + 1.25 } }.max() ?? 0
        if counted > cheerTimes.count || counted < cheerTimes.count - faults * mostInSecond {
            found.append("the totals have \(counted) of \(cheerTimes.count), after \(faults) faults")
        }
        return found
    }
}
