import JSON
import Rooms
import Signals
import Text

/// The outputs' last word on a room's stats, unless that was of a room with nobody in it.
enum SaidStatsRecord: RecordKind {
    typealias Key = RoomName

    struct Value: Equatable {
        var members = 0
        var viewers = 0
        var totals = 0
        var isBusy = false

        var isAtRest: Bool { members == 0 && viewers == 0 && !isBusy }
    }

    static let filter = Tables.privateFolder + "said-stats/+"

    static func value(in payload: Bytes, at key: Key, under rules: RoomRules) -> Value? {
        guard let fields = try? JSONValue(parsing: payload) else { return nil }
        func count(_ name: String) -> Int { fields[name]?.number?.integer ?? 0 }
        return Value(
            members: count("members"), viewers: count("viewers"), totals: count("totals"),
            isBusy: fields["busy"] == .bool(true))
    }

    static func payload(of said: Value, at key: Key) -> Bytes {
        (["members": said.members, "viewers": said.viewers, "totals": said.totals, "busy": said.isBusy] as JSONObject)
            .encoded()
    }

    /// The broker retains the old stats again, so they are said afresh, as after a busy second.
    static func merging(_ remembered: Value?, withOutdated saved: Value, at key: Key) -> Value? {
        var said = remembered ?? saved
        said.isBusy = true
        return said
    }

    static func limit(for room: Key, under rules: RoomRules) -> TableLimit? {
        TableLimit(2 * rules.limits.rooms, of: "rooms that outputs have told of", key: "rooms")
    }
}

extension SaidStatsRecord.Value {
    init(_ score: Score) {
        self.init(
            members: score.members, viewers: score.viewers, totals: score.totals.sum, isBusy: !score.recent.isEmpty)
    }
}
