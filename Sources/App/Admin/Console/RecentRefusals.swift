import JSON
import Text
import Time

/// The latest refusals. Those whose reasons differ only in their numbers, such as a date, are one row.
struct RecentRefusals {
    private struct Row {
        let kind: Bytes
        var topic = ""
        var reason = ""
        var time = Timestamp(milliseconds: 0)
        var count = 0
        /// Their hashes.
        var topics: Set<Int> = []
    }

    private static let rowLimit = 20
    private static let topicsCounted = 1000

    /// Oldest first.
    private var rows: [Row] = []

    mutating func add(topic: String, reason: String, at time: Timestamp) {
        let kind = Bytes(reason.utf8.prefix(200).lazy.filter { !$0.isDigit })
        var row = rows.lastIndex { $0.kind == kind }.map { rows.remove(at: $0) } ?? Row(kind: kind)
        row.topic = topic
        row.reason = reason
        row.time = time
        row.count += 1
        if row.topics.count < Self.topicsCounted { row.topics.insert(topic.hashValue) }
        rows.append(row)
        if rows.count > Self.rowLimit { rows.removeFirst() }
    }

    var message: JSONObject {
        let refusals = rows.reversed().map { row -> JSONObject in
            [
                "topic": row.topic.shortened, "reason": row.reason.shortened, "at": row.time.milliseconds,
                "count": row.count, "topics": row.topics.count, "hasMoreTopics": row.topics.count == Self.topicsCounted,
            ]
        }
        return ["type": "refusals", "refusals": refusals]
    }
}

extension String {
    /// Anyone's text, at a length that the console can show.
    var shortened: String { truncated(toScalars: 300) }
}
