import Containers
import Crypto
import Doors
import Formats
import JSON
import Net
import Rooms
import Signals
import Text

/// One client that listens to a room.
final class EventStream: HashableByIdentity {
    /// What its request asks for.
    struct Wish {
        /// Whom it makes a member.
        let member: Signal?
        let lastEventID: String?
    }

    /// The rest of a larger room follows as events, no faster than the client reads.
    private static let signalsInSnapshot = 2000
    private static let bytesInSnapshot = 512 << 10

    let pass: Pass
    private let response: OpenResponse
    private let feed: Feed
    private unowned let feeds: Feeds
    private var membership: Membership?
    private var isSnapshotUnfinished = false { didSet { feed.unfinishedSnapshots += isSnapshotUnfinished ? 1 : -1 } }
    private var hasEnded = false

    init(_ response: OpenResponse, _ pass: Pass, in feed: Feed, of feeds: Feeds) {
        self.response = response
        self.pass = pass
        self.feed = feed
        self.feeds = feeds
        response.delegate = self
    }

    /// Gives the number of members and positions that it may have to be told.
    func start(_ wish: Wish) -> Int {
        let admitted = { [self] in greet(resumingAfter: wish.lastEventID) }
        if let member = wish.member {
            do {
                membership = try feed.handle.join(as: member, admitted: admitted) { [self] in
                    end(because: $0.description, .goodbye)
                }
            } catch {
                end(because: error.description)
            }
        } else {
            feeds.hub.whenLoaded(feed.handle.scopes, while: { [self] in !hasEnded }, do: admitted)
        }
        return feed.handle.state.map { $0.memberCount + $0.positionCount } ?? 0
    }

    /// Its client comes again, unless it is then refused.
    func end(because reason: String, _ departure: Departure = .lost) {
        response.write(ServerEvent.end(because: reason))
        response.close()
        leave(departure)
    }

    private func greet(resumingAfter id: String?) {
        guard feed.handle.isCurrent else { return end(because: WebError.loading.cause) }
        if let missed = id.flatMap(feed.events) {
            for event in missed { feed.audience.send(event, to: response) }
            feed.audience.add(response)
            if feed.hasUnloggedPositions { welcome(with: feed.handle.walkPositions()) }
        } else {
            feed.audience.add(response)
            sendSnapshot()
        }
        guard !pass.view.isOfOneUser, let score = feed.handle.scoreForNewcomer() else { return }
        feed.audience.send(ServerEvent("stats", score.fields.encoded()).encoded(), to: response)
    }

    private func sendSnapshot() {
        let (room, handle) = (pass.room, feed.handle)
        var signals = [handle.walkMembers(), handle.walkPositions()].joined().makeIterator()
        var (members, positions, count) = (EncodedList(), EncodedList(), 0)
        var unsent = signals.next()
        while let signal = unsent, count < Self.signalsInSnapshot, members.size + positions.size < Self.bytesInSnapshot
        {
            let item = SignalPayload.write(signal, room: room)
            if signal.kind == .presence { members.append(item) } else { positions.append(item) }
            count += 1
            unsent = signals.next()
        }
        let score = pass.view.isOfOneUser ? nil : handle.scoreForNewcomer()
        let rest: JSONObject = [
            "room": room, "recovered": false, "more": unsent == nil ? nil : true,
            "stats": score?.fields ?? pass.view.stats(through: handle, in: feeds.hub),
        ]
        let snapshot = ServerEvent("snapshot", rest.encoded(adding: ["members": members, "positions": positions]))
        feed.audience.send(snapshot.encoded(id: feed.lastID), to: response)
        guard let unsent else { return }
        feed.audience.send(ServerEvent(unsent, in: room).encoded(), to: response)
        isSnapshotUnfinished = true
        welcome(with: AnyIterator { signals.next() })
    }

    private func welcome(with signals: AnyIterator<Signal>) {
        let untilDone = AnyIterator { [self] () -> Signal? in
            let signal = signals.next()
            if signal == nil, isSnapshotUnfinished { isSnapshotUnfinished = false }
            return signal
        }
        Welcome(untilDone, to: response, chores: feeds.welcomes, while: { [self] in !hasEnded }) { [self] in
            feed.audience.send(ServerEvent($0, in: pass.room).encoded(), to: response)
        }
    }

    private func leave(_ departure: Departure) {
        guard !hasEnded else { return }
        hasEnded = true
        if isSnapshotUnfinished { isSnapshotUnfinished = false }
        feed.audience.remove(response)
        membership.take()?.leave(departure)
        feeds.remove(self, from: feed)
    }
}

extension EventStream: OpenResponseDelegate {
    func responseOverflowed() { end(because: "too slow: the send queue is full") }

    /// A page that is closed and a link that breaks look alike.
    func responseClosed() { leave(.lost) }
}

extension EventStream.Wish {
    init(_ request: HTTPRequest, by pass: Pass) throws(WebError) {
        // A browser keeps the URL when it reconnects, so the header is the newer.
        lastEventID = request.headers["last-event-id"] ?? request.query["last_event_id"]
        guard let present = request.query["present"], !["false", "0"].contains(present) else {
            member = nil
            return
        }
        switch pass.holder {
        case .user(let user, let name):
            member = Signal(.presence(online: true), user: user, name: name, door: WebModule.id)
        case .guest(let user):
            var guest = Signal(.presence(online: true), user: user, door: WebModule.id)
            guest.isGuest = true
            member = guest
        case .backend, .follower: throw WebError(403, "only a user's token or a guest can be present")
        }
    }
}
