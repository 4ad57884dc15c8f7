import Containers
import Doors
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

    let credentials: Credentials
    private let response: OpenResponse
    private let feed: Feed
    private unowned let feeds: Feeds
    private var membership: Membership?
    private var hasEnded = false

    init(_ response: OpenResponse, _ credentials: Credentials, in feed: Feed, of feeds: Feeds) {
        self.response = response
        self.credentials = credentials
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
                    end(because: WebError($0), .goodbye)
                }
            } catch {
                end(because: WebError(error))
            }
        } else {
            feeds.hub.whenLoaded(feed.handle.scopes, while: { [self] in !hasEnded }, do: admitted)
        }
        return feed.handle.state.map { $0.memberCount + $0.positionCount } ?? 0
    }

    /// Its client comes again, unless it is then refused.
    func end(because reason: WebError, _ departure: Departure = .lost) {
        guard !hasEnded else { return }
        response.write(ServerEvent.end(because: reason))
        response.close()
        leave(departure)
    }

    func enter(_ audience: Audience) { audience.add(response) }

    /// It is among its feed's learners.
    func begin(with snapshot: Snapshot) {
        feed.learners.send(snapshot.opening(for: credentials.guest), to: response)
        feed.learners.send(snapshot.body, to: response)
        sendScore()
        guard let rest = snapshot.rest else { return graduate() }
        // A whole herd begins in one step.
        feeds.welcomes.later { [self] in
            welcome(with: AnyIterator(rest)) { [self] in
                response.write(ServerEvent.place(feed.lastID))
                graduate()
            }
        }
    }

    private func greet(resumingAfter id: String?) {
        guard feed.handle.isCurrent, let missed = id.flatMap(feed.events) else { return feed.awaitSnapshot(self) }
        response.write(missed.flatMap(\.self))
        enter(feed.audience)
        sendScore()
        if feed.hasUnloggedPositions { welcome(with: feed.handle.walkPositions()) {} }
    }

    private func graduate() {
        feed.removeLearner(response)
        enter(feed.audience)
    }

    private func sendScore() {
        feed.score.flatMap { ServerEvent(.stats($0), in: credentials.room) }.map { response.write($0.encoded()) }
    }

    private func welcome(with signals: AnyIterator<Signal>, then finish: @escaping () -> Void) {
        let untilDone = AnyIterator { () -> Signal? in
            let signal = signals.next()
            if signal == nil { finish() }
            return signal
        }
        let isOpen = { !self.hasEnded }
        Welcome(untilDone, to: response, slicedWork: feeds.welcomes, while: isOpen) { [self] in
            feed.learners.send(feed.lesson($0), to: response)
        }
    }

    private func leave(_ departure: Departure) {
        guard !hasEnded else { return }
        hasEnded = true
        feed.removeLearner(response)
        feed.audience.remove(response)
        membership.take()?.leave(departure)
        feeds.remove(self, from: feed)
    }
}

extension EventStream: OpenResponseDelegate {
    func responseOverflowed() { end(because: .tooSlow) }

    /// A page that is closed and a link that breaks look alike.
    func responseClosed() { leave(.lost) }
}

extension EventStream.Wish {
    init(_ request: HTTPRequest, by credentials: Credentials) throws(WebError) {
        // A browser keeps the URL when it reconnects, so the header is the newer.
        lastEventID = request.headers["last-event-id"] ?? request.query["lastEventId"] ?? request.query["last_event_id"]
        guard let present = request.query["present"], !["false", "0"].contains(present) else {
            member = nil
            return
        }
        guard let user = credentials.user, !credentials.view.isOfOneUser else {
            throw WebError(403, "only a user's token or a guest can be present")
        }
        var presence = Signal(.presence(online: true), user: user)
        credentials.sign(&presence)
        member = presence
    }
}
