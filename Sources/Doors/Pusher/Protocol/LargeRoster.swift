import Doors
import Formats
import JSON
import Net
import Signals
import Text

/// `ServerFrame.subscribed` for a roster that is kept as text. Its data is JSON within a JSON string, so each cell is
/// escaped for that.
enum LargeRoster {
    /// A member's entries in `ids` and in `hash`.
    static func cells(of member: Signal) -> [Bytes] {
        let id = member.user.json.text
        return [escaped(id), escaped(id + ":" + (PusherFormat.userInfo(of: member) ?? .null).text)]
    }

    /// `unlisted` is added to a roster that lacks them.
    static func frame(on channel: ChannelName, _ roster: RosterText.Edition, unlisted: Signal?) -> [SharedBytes] {
        let comma = roster.count > 0 ? Bytes(",") : []
        let extra = unlisted.map { cells(of: $0).map { comma + $0 } } ?? [[], []]
        let start = #"{"event":"pusher_internal:subscription_succeeded","channel":\#(channel.json.text),"data":""#
        let count = roster.count + (unlisted == nil ? 0 : 1)
        return [
            SharedBytes(Bytes(start) + escaped(#"{"presence":{"ids":["#)),
            roster.columns[0],
            SharedBytes(extra[0] + escaped(#"],"hash":{"#)),
            roster.columns[1],
            SharedBytes(extra[1] + escaped(#"},"count":\#(count)}}"#) + Bytes(#""}"#)),
        ]
    }

    private static func escaped(_ text: String) -> Bytes {
        Bytes(JSONValue.string(text).encoded().dropFirst().dropLast())
    }
}
