import Containers
import JSON
import Signals
import Text

/// The rooms that are in use or managed, in the order of their names, so that a page of them costs the same among any number.
package final class RoomList {
    package struct Query {
        package var prefix = ""
        package var after = ""
        package var limit = 100

        package init() {}
    }

    package struct Page {
        package var rooms: [JSONValue] = []
        package var hasMore = false
    }

    private static let question = "rooms"

    private unowned let hub: Hub
    private var names = SortedSet<RoomName>()

    init(of hub: Hub) {
        self.hub = hub
        hub.questions.answer(Self.question) { [unowned self] asked in
            var query = Query()
            query.prefix = asked["prefix"]?.string ?? ""
            query.after = asked["after"]?.string ?? ""
            query.limit = max(asked["limit"]?.number?.integer ?? query.limit, 1)
            let page = page(for: query, bytes: hub.rules.appLimits.payloadSize)
            return ["rooms": page.rooms, "more": page.hasMore]
        }
    }

    package var count: Int { names.count }

    /// Those that this gateway hears.
    package var all: some Sequence<RoomName> { names.elements { _ in false } }

    /// A gateway that hears only some rooms asks the leader.
    package func read(_ query: Query, then answer: @escaping (Result<Page, Refusal>) -> Void) {
        guard !hub.standing.isReady || !hub.isLoaded(.everything) else {
            return answer(.success(page(for: query, bytes: 1 << 20)))
        }
        hub.questions.askLeader(Self.question, ["prefix": query.prefix, "after": query.after, "limit": query.limit]) {
            answer($0.map { Page(rooms: $0["rooms"]?.array ?? [], hasMore: $0["more"] == .bool(true)) })
        }
    }

    func review(_ room: RoomName) {
        let isListed =
            hub.rules.isManaged(room)
            ? hub.exists(room) : hub.rooms[.room(room)]?.isOccupied == true || hub.viewerCount(in: room) > 0
        if isListed { names.insert(room) } else { names.remove(room) }
    }

    /// A page ends early once it holds more than `mostBytes`.
    private func page(for query: Query, bytes mostBytes: Int) -> Page {
        var page = Page()
        var bytes = 0
        for room in names.elements(after: { $0.text <= query.after || $0.text < query.prefix }) {
            guard room.text.begins(with: query.prefix) else { break }
            page.hasMore = page.rooms.count == query.limit || bytes > mostBytes
            guard !page.hasMore else { break }
            let entry = entry(of: room).json
            page.rooms.append(entry)
            bytes += entry.encoded().count
        }
        return page
    }

    private func entry(of room: RoomName) -> JSONObject {
        let score = hub.score(of: room)
        let rules = hub.rules.audience(of: room)
        return [
            "room": room, "members": score.members,
            "viewers": rules.countsViewers ? score.viewers.json : JSONValue.null,
            "totals": rules.keepsTotals ? score.totals.fields.json : JSONValue.null,
            "data": hub.rules.settings(of: room)?.fields["data"] ?? JSONValue.null,
        ]
    }
}
