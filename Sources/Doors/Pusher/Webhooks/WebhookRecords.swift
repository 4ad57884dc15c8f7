import JSON
import Rooms
import Signals
import Text

/// What the webhooks last said of a matter, while that is not zero.
enum WebhookSaidRecord: RecordKind {
    static let filter = Tables.privateFolder + "pusher-said/+/+/+"
    private static let nobody = "-"

    static func parts(of matter: WebhookMatter) -> [String] {
        [matter.kind.rawValue, matter.channel.text, matter.user?.text ?? nobody]
    }

    static func key(from parts: [String]) throws(Refusal) -> WebhookMatter {
        guard let channel = ChannelName(parts[1]) else { throw Refusal(ChannelName.rule) }
        switch try WebhookInterestRecord.key(from: parts) {
        case .occupancy: return .occupancy(channel)
        case .member: return .member(channel, try UserID(checking: parts[2]))
        case .count: return .count(channel)
        }
    }

    static func value(in payload: Bytes, at matter: WebhookMatter, under rules: RoomRules) -> Int? {
        payload.text.flatMap { Int($0) }
    }

    static func payload(of value: Int, at matter: WebhookMatter) -> Bytes { Bytes("\(value)") }

    /// A member may come with a channel of their own, which has two more.
    static func limit(for matter: WebhookMatter, under rules: RoomRules) -> TableLimit? {
        TableLimit(3 * rules.limits.members, of: "members and channels that webhooks have told of", key: "members")
    }
}

/// For each kind of matter, the prefixes of the channels for which the last leader kept what was said.
enum WebhookInterestRecord: RecordKind {
    static let filter = Tables.privateFolder + "pusher-interests/+"

    static func parts(of kind: WebhookMatter.Kind) -> [String] { [kind.rawValue] }

    static func key(from parts: [String]) throws(Refusal) -> WebhookMatter.Kind {
        guard let kind = WebhookMatter.Kind(rawValue: parts[0]) else { throw Refusal("no such topic") }
        return kind
    }

    static func value(in payload: Bytes, at kind: WebhookMatter.Kind, under rules: RoomRules) -> [String]? {
        (try? JSONValue(parsing: payload))?.array?.compactMap(\.string)
    }

    static func payload(of prefixes: [String], at kind: WebhookMatter.Kind) -> Bytes {
        JSONValue.array(prefixes.map(\.json)).encoded()
    }

    static func limit(for kind: WebhookMatter.Kind, under rules: RoomRules) -> TableLimit? { nil }
}
