import JSON
import Signals
import Text
import Time

/// Sparkplug B. Births and deaths are presence, and the rule's paths name the metrics of a position or a button.
///
/// Nothing of it is retained, so what a birth says is noted: a node's `bdSeq` and devices, and everyone's aliases.
struct Sparkplug {
    static let format = Format(
        "sparkplug", parse: SparkplugPayload.parse, read: { payload throws(Refusal) in try Sparkplug(payload).read() },
        habits: FleetHabits(
            usualTopics: ["spBv1.0/#"], reasonToSkip: reasonToSkip, records: { _ in nil }, speaker: { _ in nil },
            hasButtons: true, wrapsFields: true))

    /// So that a node's note stays within one message.
    private static let mostDevices = 500
    private static let rebirthInterval: Seconds = 60

    private let payload: ForeignPayload
    private let type: String
    private let rebirthTopic: String
    private let node: UserID
    /// The node, or the device under it.
    private let user: UserID

    private init(_ payload: ForeignPayload) throws(Refusal) {
        let levels = payload.context.topic?.fields(separatedBy: "/") ?? []
        guard let start = levels.firstIndex(of: "spBv1.0"), case let own = Array(levels[start...]), own.count >= 4,
            own.count == (own[2].begins(with: "D") ? 5 : 4)
        else { throw Refusal("the topic is not spBv1.0/<group>/<type>/<node>[/<device>]") }
        guard let node = UserID(own[1] + "/" + own[3]), let user = UserID(([own[1]] + own[3...]).joined(separator: "/"))
        else { throw Refusal(UserID.rule) }
        self.payload = payload
        self.node = node
        self.user = user
        type = own[2]
        rebirthTopic = (levels[...start] + [own[1], "NCMD", own[3]]).joined(separator: "/")
    }

    private static func reasonToSkip(topic: String, user: String?) -> String? {
        let own = topic.fields(separatedBy: "/").drop { $0 != "spBv1.0" }.dropFirst()
        if own.first == "STATE" { return "this is a host application's state" }
        return ["NCMD", "DCMD"].contains(own.dropFirst().first) ? "this is a command" : nil
    }

    private var metrics: [JSONValue] { payload["metrics"]?.array ?? [] }
    private var birthNumber: JSONValue? { metrics.first { $0["name"]?.string == "bdSeq" }?["value"] }
    private var devices: [UserID] {
        note(on: node)["devices"]?.array?.compactMap { $0.string.flatMap(UserID.init) } ?? []
    }
    /// Only the aliases that these need are noted, so a birth under other paths is of no use.
    private var paths: JSONValue { payload.mapping.paths.map(\.description).sorted().json }

    private func read() throws(Refusal) -> [Reading] {
        switch type {
        case "NBIRTH", "DBIRTH": return birth()
        case "NDATA", "DDATA": return data()
        case "DDEATH":
            update(node) { $0["devices"] = devices.filter { $0 != user }.json }
            return [death(of: user)]
        case "NDEATH":
            guard !isOfEarlierConnection else { return [.skipped("this is the will of an earlier connection")] }
            return (devices + [node]).map(death)
        default: throw Refusal("'\(type.excerpt)' is no type of Sparkplug message")
        }
    }

    /// A later number is of a connection whose birth was missed, or is pysparkplug's goodbye. Its time tells that from
    /// the will of a node that has since begun to count again.
    private var isOfEarlierConnection: Bool {
        let birth = note(on: node)
        guard let known = birth["bdSeq"]?.number?.integer, let number = birthNumber?.number?.integer, number != known
        else { return false }
        let bornAt = birth["born"]?.number?.value
        let diedAt = payload["timestamp"]?.number?.value
        return !(1..<128).contains((number &- known) & 0xFF) || diedAt ?? .infinity < bornAt ?? 0
    }

    private func birth() -> [Reading] {
        let aliases = metrics.compactMap { metric -> JSONObject? in
            guard let name = metric["name"]?.string, payload.mapping.paths.contains(where: { $0.starts(at: name) })
            else {
                return nil
            }
            return ["name": name, "alias": metric["alias"], "datatype": metric["datatype"]]
        }
        enrol()
        update(user) { note in
            note["paths"] = paths
            note["metrics"] = aliases.json
            guard user == node else { return }
            note["bdSeq"] = birthNumber
            note["born"] = payload["timestamp"]
        }
        // Those that are still there are born again at once.
        let doubts = user == node ? devices.map(Reading.doubt) : []
        // A button's state at birth is no press.
        return signsOfLife + doubts + [wrap(metrics).location()].compactMap { $0 }
    }

    private func data() -> [Reading] {
        enrol()
        var readings = signsOfLife
        // A message may hold several values of one metric, oldest first.
        var batch: [JSONValue] = []
        func readBatch() {
            let wrapped = wrap(batch)
            let location = wrapped.location(after: payload.memory?.lastPosition(of: user, in: payload.context))
            readings += [location, wrapped.press].compactMap { $0 }
            batch = []
        }
        for metric in metrics.compactMap(described) {
            if batch.contains(where: { $0["name"] == metric["name"] }) { readBatch() }
            batch.append(metric)
        }
        readBatch()
        guard note(on: user)["paths"] != paths else { return readings }
        let hasAliases = !payload.mapping.paths.isEmpty && metrics.contains { $0["name"] == nil }
        let flaw = Refusal(
            "its birth was not heard, so its aliases mean nothing. Restart the node, or set 'rebirth: true'")
        return readings + (payload.context.mayAskForBirths ? askForBirth() : hasAliases ? [.flaw(flaw)] : [])
    }

    private func death(of user: UserID) -> Reading {
        payload.memory?[noteOn: user] = nil
        return payload.signal(.presence(online: false), by: user)
    }

    private var signsOfLife: [Reading] { (user == node ? [node] : [node, user]).map(Reading.signOfLife) }

    private func askForBirth() -> [Reading] {
        guard let now = payload.context.now,
            abs(now.seconds - (note(on: node)["asked"]?.number?.value ?? 0)) > Self.rebirthInterval
        else { return [] }
        update(node) { $0["asked"] = now.seconds.json }
        return [.command(topic: rebirthTopic, SparkplugPayload.rebirthCommand(atMilliseconds: now.milliseconds))]
    }

    /// A metric that the rule has a use for, with the name and type that its birth gave it.
    private func described(_ metric: JSONValue) -> JSONValue? {
        let key = metric["name"] == nil ? "alias" : "name"
        let born = note(on: user)["metrics"]?.array?.first { $0[key] != nil && $0[key] == metric[key] }
        guard born != nil || payload.mapping.paths.contains(where: { metric["name"]?.string.map($0.starts) == true })
        else {
            return nil
        }
        return (born ?? .null).overlaid(with: metric)
    }

    private func wrap(_ metrics: [JSONValue]) -> WrappedFields {
        let current = metrics.filter { $0["is_historical"]?.bool != true && $0["is_null"]?.bool != true }
        let fields = current.compactMap { metric -> JSONObject.Field? in
            guard let name = metric["name"]?.string, let value = metric["value"] else { return nil }
            return JSONObject.Field(name, SparkplugPayload.value(value, ofType: metric["datatype"]?.number?.integer))
        }
        var wrapped = WrappedFields(fields: JSONObject(fields: fields).json, payload: payload, user: user)
        wrapped.time = payload["timestamp"].flatMap { Timestamp($0) }
        return wrapped
    }

    /// So that its node's death takes it along.
    private func enrol() {
        guard user != node, let memory = payload.memory, memory[noteOn: user] == nil else { return }
        memory[noteOn: user] = JSONObject().json
        update(node) { $0["devices"] = Array((devices.filter { $0 != user } + [user]).suffix(Self.mostDevices)).json }
    }

    private func note(on user: UserID) -> JSONObject { payload.memory?[noteOn: user]?.object ?? JSONObject() }

    private func update(_ user: UserID, _ change: (inout JSONObject) -> Void) {
        var note = note(on: user)
        change(&note)
        payload.memory?[noteOn: user] = note.json
    }
}
