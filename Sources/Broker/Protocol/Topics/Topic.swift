import Formats
import MQTT
import Rooms
import Signals
import Text

/// What a topic under the root means.
enum Topic: Equatable {
    /// A like, a reaction or a location.
    case signal(Signal.Kind, RoomName, UserID?)
    case late(RoomName, UserID)
    case claim(Place, UserID?, by: Claimant)
    /// Its topic below the root.
    case table(String)
    case subscribers(DoorAddress, RunID)
    case doorEvent(DoorAddress, name: String)
    case record(DoorAddress, path: [String])
    case announcement(RoomName, name: String)
    case lastStats(RoomName)
    case question(name: String)
    case answer(RunID)
    case heartbeat(RunID)
    case fence
    case status
    /// Written by gateways for others to read, such as `_errors`.
    case report
}

/// Who makes a claim, by the last level of its topic.
enum Claimant: Equatable {
    case device
    case input(name: String)
    case run(RunID)
    /// It stands in for a claim that has gone, and is kept in a table.
    case grace

    init(level: String) {
        if let run = RunID(level: level) {
            self = .run(run)
        } else if let name = level.removing(prefix: "~") {
            self = .input(name: name)
        } else {
            self = .device
        }
    }

    var run: RunID? { if case .run(let run) = self { run } else { nil } }
}

/// What a gateway keeps a retained message about, under its run.
/// Indirect, since it is large and many tables are keyed by each.
package indirect enum Subject: Hashable {
    case member(Place, UserID)
    case subscribers(DoorAddress)

    var room: RoomName? { place.room }

    var roomUser: RoomUser? {
        if case .member(.room(let room), let user) = self { RoomUser(user, in: room) } else { nil }
    }

    var place: Place {
        switch self {
        case .member(let place, _): place
        case .subscribers(let address): .door(address)
        }
    }

    /// The scopes whose subscriptions bring this subject's messages.
    var scopes: [Scope] {
        guard case .subscribers(let address) = self else { return [.place(place)] }
        return [.address(address), .subscriberCounts(address.door)]
    }
}

/// Topic names, to and from their meanings.
package struct Topics {
    package let root: String
    private let prefix: String

    package init(root: String) {
        self.root = root
        prefix = root + "/"
    }

    package var everything: String { prefix + "#" }
    package var status: String { prefix + "_status" }
    package var appRecord: String { prefix + AppRecord.filter }
    var errors: String { prefix + "_errors" }

    var heartbeats: String { prefix + "_gateways/+" }

    /// What every gateway hears and loads, whatever rooms it has a use for.
    var common: [String] { [heartbeats, topic(below: GlobalBanRecord.filter)] }

    /// Filters for all retained state, in an order in which each part needs only those before it.
    var retainedState: [[String]] {
        let earlyTables = [SettingsRecord.filter, BanRecord.filter, GraceRecord.filter]
        let laterTables = Tables.roomKinds.map { $0.filter }.filter { !earlyTables.contains($0) }
        let stages = [
            ["_gateways/+", GlobalBanRecord.filter, SettingsRecord.filter], [BanRecord.filter, "+/presence/#"],
            ["+/location/#"],
            ["_doors/#", "+/like/#", "+/reaction/#", Tables.privateFolder + "#", Tables.notesFilter] + laterTables,
        ]
        return stages.map { $0.map(topic(below:)) }
    }

    package func topic(below path: String) -> String { prefix + path }

    func filter(for scope: Scope) -> String {
        switch scope {
        case .place(.room(let room)): prefix + room.text + "/#"
        case .place(.door(let address)): door(address, []) + "/#"
        case .subscriberCounts(let door): "\(prefix)_doors/\(door)/+/subscribers/+"
        case .everything: everything
        }
    }

    func filters(for inquiry: Inquiry) -> [String] {
        switch inquiry {
        case .record(let path): return [topic(below: path)]
        case .user(let key):
            let presence = signal(.presence, key.room, key.user)
            let visits = topic(below: "\(key.room)/zone/+/" + TopicLevel.escape(key.user.text))
            return [presence, presence + "/+", signal(.location, key.room, key.user), visits]
        }
    }

    /// Those whose filters match it, apart from `everything`.
    func scopes(of topic: String) -> [Scope] {
        guard let (first, rest) = topic.removing(prefix: prefix)?.cut(at: "/") else { return [] }
        guard first == "_doors" else { return RoomName(first).map { [.place(.room($0))] } ?? [] }
        let levels = rest.fields(separatedBy: "/")
        guard levels.count > 2 else { return [] }
        let address = DoorAddress(DoorID(levels[0]), TopicLevel.unescape(levels[1]))
        return levels[2] == "subscribers" ? Subject.subscribers(address).scopes : [.address(address)]
    }

    func isLocation(_ topic: String) -> Bool {
        topic.utf8.dropFirst(prefix.utf8.count).drop { $0 != "/" }.starts(with: "/location".utf8)
    }

    /// Whether a position's topic names its user. If it does not, it is shared by users who are named in the payloads.
    func namesUser(_ topic: String) -> Bool {
        guard topic.hasSuffix("/location") else { return true }
        return topic.utf8.dropFirst(prefix.utf8.count).count { $0 == "/" } == 2
    }

    /// Below the root. Nil for a topic that is not under it.
    func path(of topic: String) -> String? { topic.removing(prefix: prefix) }

    package func contains(_ topic: String) -> Bool { topic.begins(with: prefix) }

    package func totals(_ room: RoomName) -> String { topic(below: TotalsRecord.topic(of: room)) }

    func isGlobalBan(_ topic: String) -> Bool { topic.utf8.dropFirst(prefix.utf8.count).starts(with: "_bans/".utf8) }

    /// Whether it is a heartbeat, a fence or an answer. The other topics there, which are tables, begin with `_`.
    func isOfRun(_ topic: String) -> Bool {
        let path = topic.utf8.dropFirst(prefix.utf8.count)
        return path.starts(with: "_gateways/".utf8) && !path.starts(with: "_gateways/_".utf8)
    }

    package func heartbeat(_ run: RunID) -> String { "\(prefix)_gateways/\(run)" }
    func answers(_ run: RunID) -> String { heartbeat(run) + "/answer" }

    /// Whether the recorder may answer on a topic, so that an asker cannot make it write where the asker may not. Every
    /// gateway hears an answer under a track's own topic, so that is meant only for clients that can be given no other.
    package func mayAnswer(on topic: String) -> Bool {
        guard let path = path(of: topic) else { return true }
        return path.matches(filter: "_gateways/+/answer") || path.matches(filter: "+/\(RoomTopic.track)/+/+/#")
    }

    package func fence(_ run: RunID) -> String { heartbeat(run) + "/fence" }

    package func signal(_ kind: Signal.Kind, _ room: RoomName, _ user: UserID) -> String {
        prefix + room.text + "/" + kind.rawValue + "/" + TopicLevel.escape(user.text)
    }

    package func late(_ key: RoomUser) -> String {
        "\(prefix)\(key.room)/\(LatePayload.name)/" + TopicLevel.escape(key.user.text)
    }

    package func claim(ofInput name: String, for key: RoomUser) -> String {
        signal(.presence, key.room, key.user) + "/~" + name
    }

    func records(of door: DoorID, in folder: String) -> String { "\(prefix)_doors/\(door)/+/\(folder)/#" }

    func door(_ address: DoorAddress, _ path: [String]) -> String {
        prefix
            + (["_doors", address.door.description, address.name] + path).map(TopicLevel.escape).joined(separator: "/")
    }

    func topic(of subject: Subject, run: RunID) -> String {
        switch subject {
        case .member(.room(let room), let user): signal(.presence, room, user) + "/@\(run)"
        case .member(.door(let address), let user): door(address, ["presence", user.text, "@\(run)"])
        case .subscribers(let address): door(address, ["subscribers", "@\(run)"])
        }
    }

    func meaning(of topic: String) throws(Refusal) -> Topic {
        guard let path = topic.removing(prefix: prefix) else { throw unknown }
        let levels = path.fields(separatedBy: "/")
        switch (levels[0], levels.count) {
        case ("_status", 1): return .status
        case ("_errors", 1): return .report
        case ("_gateways", 2): return .heartbeat(try run(levels[1]))
        case ("_gateways", 3...) where path.begins(with: Questions.folder): return .question(name: levels[2])
        case ("_gateways", 3...) where levels[1].begins(with: "_"): return .table(path)
        case ("_gateways", 3) where levels[2] == "answer": return .answer(try run(levels[1]))
        case ("_gateways", 3): return levels[2] == "fence" ? .fence : .report
        case ("_bans", 2): return .table(path)
        case ("_bans", _):
            throw Refusal("a ban in every room is on \(root)/_bans/<user>; a '/' in a user id is written %2F")
        case ("_doors", _): return try doorMeaning(levels.map(TopicLevel.unescape))
        default: return try roomMeaning(of: path, levels)
        }
    }

    private var unknown: Refusal {
        Refusal("no such topic: use \(root)/<room>/like, reaction, location or presence, then /<user>")
    }

    private func roomMeaning(of path: String, _ levels: [String]) throws(Refusal) -> Topic {
        guard let room = RoomName(levels[0]) else { throw Refusal(RoomName.rule) }
        guard levels.count > 1, let kind = Signal.Kind(rawValue: levels[1]) else {
            if Tables.roomKinds.contains(where: { path.matches(filter: $0.filter) }) { return .table(path) }
            switch (levels.dropFirst().first, levels.count) {
            case ("event", 3): return .announcement(room, name: levels[2])
            case ("event", _): throw Refusal("an event's topic is \(root)/<room>/event/<name>")
            case ("ended", 2): return .lastStats(room)
            case (RoomTopic.track, 3...): return .report
            case (LatePayload.name, 3): return .late(room, try UserID(checking: TopicLevel.unescape(levels[2])))
            case ("zones", _), ("erase", _):
                throw Refusal("one level follows \(root)/<room>/\(levels[1])/; a '/' in it is written %2F")
            case ("ban", _):
                throw Refusal("a ban's topic is \(root)/<room>/ban/<user>; a '/' in a user id is written %2F")
            default: throw unknown
            }
        }
        if levels.count == 4, path.matches(filter: GraceRecord.filter) { return .table(path) }
        guard levels.count <= (kind == .presence ? 4 : 3) else {
            throw Refusal("the topic has too many levels: a '/' in a user id is written %2F")
        }
        let user = levels.count > 2 ? try UserID(checking: TopicLevel.unescape(levels[2])) : nil
        guard kind == .presence else { return .signal(kind, room, user) }
        return .claim(.room(room), user, by: levels.count > 3 ? Claimant(level: levels[3]) : .device)
    }

    private func doorMeaning(_ levels: [String]) throws(Refusal) -> Topic {
        guard levels.count > 3 else { throw Refusal("no such topic: use \(root)/_doors/<door>/<address>/event/<name>") }
        let address = DoorAddress(DoorID(levels[1]), levels[2])
        switch (levels[3], levels.count) {
        case ("event", 5): return .doorEvent(address, name: levels[4])
        case ("event", _): throw Refusal("an event's name is one level: a '/' in it is written %2F")
        case ("presence", 5): return .claim(.door(address), try UserID(checking: levels[4]), by: .device)
        case ("presence", 6):
            return .claim(.door(address), try UserID(checking: levels[4]), by: Claimant(level: levels[5]))
        case ("presence", _): throw Refusal("a claim is presence/<user> or presence/<user>/<device>")
        case ("subscribers", _):
            guard levels.count == 5, let run = RunID(level: levels[4]) else {
                throw Refusal("only gateways count subscribers")
            }
            return .subscribers(address, run)
        default: return .record(address, path: Array(levels[3...]))
        }
    }

    private func run(_ text: String) throws(Refusal) -> RunID {
        guard let run = RunID(text) else { throw Refusal("only gateways write under \(root)/_gateways") }
        return run
    }
}
