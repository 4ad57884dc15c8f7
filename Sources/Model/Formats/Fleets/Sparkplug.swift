import JSON
import Signals
import Text
import Time

/// Sparkplug B. Births and deaths are presence, and the rule's paths name the metrics of a position or a button.
///
/// Nothing of it is retained, so what a birth says is noted: a node's `bdSeq` and devices, and everyone's aliases.
/// The node's `seq` is noted too, since a break in it may hide a birth that gave the aliases new meanings.
struct Sparkplug {
    static let format = Format(
        "sparkplug", parse: SparkplugPayload.parse, read: { payload throws(Refusal) in try Sparkplug(payload).read() },
        habits: FleetHabits(
            usualTopics: ["spBv1.0/#"], reasonToSkip: reasonToSkip, records: { _ in nil }, speaker: { _ in nil },
            noteUnreadable: noteUnreadable, hasButtons: true, wrapsFields: true))

    /// So that a node's note stays within one message.
    private static let mostDevices = 500
    private static let rebirthInterval: Seconds = 60

    private let payload: ForeignPayload
    private let metrics: [SparkplugMetric]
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
        metrics = SparkplugMetric.all(in: payload.value)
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

    /// Asking again for a birth that cannot be read would only bring the same one.
    private static func noteUnreadable(topic: String, memory: any DeviceMemory) {
        var context = FormatContext()
        context.topic = topic
        let payload = ForeignPayload(value: .null, format: format, context: context, memory: memory)
        guard let message = try? Sparkplug(payload) else { return }
        if message.type.ends(with: "BIRTH") {
            message.distrust(message.user)
            message.update(message.node) { $0["unreadable"] = .bool(true) }
        }
        // It took one number, and hid nothing else.
        guard message.type != "NDEATH", let last = message.lastSequence else { return }
        message.update(message.node) { $0["seq"] = ((last &+ 1) & 0xFF).json }
    }

    private var birthNumber: JSONValue? { metrics.first { $0.name == "bdSeq" }?.value }
    private var lastSequence: Int? { note(on: node)["seq"]?.number?.integer }
    private var devices: [UserID] {
        note(on: node)["devices"]?.array?.compactMap { $0.string.flatMap(UserID.init) } ?? []
    }
    /// Only the aliases that these need are noted, so a birth under other paths is of no use.
    private var paths: JSONValue { payload.mapping.paths.map(\.description).sorted().json }

    private func read() throws(Refusal) -> [Reading] {
        if payload.word == "", !type.ends(with: "DEATH") { return [.skipped("a retained message was cleared")] }
        if type != "NDEATH" { followSequence() }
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

    /// The same number again is a copy of the last message.
    private func followSequence() {
        let sequence = payload["seq"]?.number?.integer
        guard sequence != nil || type == "NBIRTH" else { return }
        if type != "NBIRTH", let sequence, let last = lastSequence, (sequence &- last) & 0xFF > 1 { distrust(node) }
        update(node) { $0["seq"] = sequence?.json }
    }

    /// Until the next birth. A node takes its devices along.
    private func distrust(_ doubted: UserID) {
        for user in doubted == node ? devices + [node] : [doubted] where note(on: user)["paths"] != nil {
            update(user) { note in
                for key in ["paths", "bdSeq", "born"] { note[key] = nil }
                let types = note["metrics"]?.array?.map {
                    ["name": $0["name"], "datatype": $0["datatype"]] as JSONObject
                }
                note["metrics"] = types?.json
            }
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
        let used = metrics.filter(isUsed)
        let aliases = used.flatMap { metric in
            (metric.aliases.isEmpty ? [nil] : metric.aliases.map(Optional.some)).map { alias -> JSONObject in
                ["name": metric.name, "alias": alias, "datatype": metric.datatype]
            }
        }
        enrol()
        update(user) { note in
            note["paths"] = paths
            note["metrics"] = aliases.json
            guard user == node else { return }
            note["unreadable"] = nil
            note["bdSeq"] = birthNumber
            note["born"] = payload["timestamp"]
        }
        // Those that are still there are born again at once.
        let doubts = user == node ? devices.map(Reading.doubt) : []
        // A button's state at birth is no press.
        return signsOfLife + doubts + [wrap(used.filter { !$0.isHistorical }).location()].compactMap { $0 }
    }

    private func data() -> [Reading] {
        enrol()
        let born = note(on: user)["metrics"]?.array ?? []
        let used = metrics.compactMap { described($0, by: born) }
        // What a node stored while it was cut off is of use only with its time, and its presses are long past.
        let stored = used.filter { $0.isHistorical && $0.time != nil }
        let last = payload.memory?.lastPosition(of: user, in: payload.context)
        let readings =
            signsOfLife + read(stored, after: nil).filter { $0.signal?.position != nil }
            + read(used.filter { !$0.isHistorical }, after: last)
        guard note(on: user)["paths"] != paths else { return readings }
        let hasAliases = !payload.mapping.paths.isEmpty && metrics.contains { $0.name == nil }
        let flaw = Refusal(
            "its latest birth may not have been heard, so its aliases mean nothing. "
                + "Restart the node, or set 'rebirth: true'")
        guard note(on: node)["unreadable"] == nil else {
            return readings + (hasAliases ? [.flaw(Refusal("its birth was refused, so its aliases mean nothing"))] : [])
        }
        return readings + (payload.context.mayAskForBirths ? askForBirth() : hasAliases ? [.flaw(flaw)] : [])
    }

    /// A node sends only what has changed, so each fix is completed by the one before it.
    private func read(_ metrics: [SparkplugMetric], after position: Position?) -> [Reading] {
        var last = position
        let moments = SparkplugMetric.moments(of: metrics)
        return moments.flatMap { moment in
            var wrapped = wrap(moment)
            if moments.count > 1 || moment[0].isHistorical {
                wrapped.time = moment.compactMap(\.time).max() ?? wrapped.time
            }
            let location = wrapped.location(after: last)
            last = location?.signal?.position ?? last
            return [location, wrapped.press].compactMap { $0 }
        }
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
    private func described(_ metric: SparkplugMetric, by births: [JSONValue]) -> SparkplugMetric? {
        let born = births.first { born in
            guard let name = metric.name else { return born["alias"].map(metric.aliases.contains) ?? false }
            return born["name"]?.string == name
        }
        guard born != nil || isUsed(metric) else { return nil }
        var metric = metric
        metric.name = metric.name ?? born?["name"]?.string
        metric.datatype = metric.datatype ?? born?["datatype"]
        return metric
    }

    private func isUsed(_ metric: SparkplugMetric) -> Bool {
        guard let name = metric.name else { return false }
        return payload.mapping.paths.contains { $0.starts(at: name) }
    }

    private func wrap(_ metrics: [SparkplugMetric]) -> WrappedFields {
        let fields = metrics.compactMap { metric -> JSONObject.Field? in
            guard let name = metric.name, let value = metric.value else { return nil }
            return JSONObject.Field(name, SparkplugPayload.value(value, ofType: metric.datatype?.number?.integer))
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
