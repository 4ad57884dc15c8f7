import MQTT
import Rooms
import Text
import Time

/// The subscriptions of the listening connection: either one to everything, or one for each scope and for the gateways.
///
/// While it changes from one kind to the other it has both. A broker that sends a copy for each marks them by their ids,
/// and one kind is taken up to a fence and the other after it, so that nothing is missed or heard twice.
final class Filters {
    private struct Request {
        var filters: Set<ExactText>
        let breadth: Breadth
        /// Set if it waits for this fence, and not for filters.
        var fence: Int?
        var sentAt: Seconds
        let finish: (_ isGranted: Bool) -> Void
    }

    /// Its value is the id of such subscriptions.
    enum Breadth: Int {
        case everything = 1
        case scopes
    }

    private(set) var taken = Breadth.scopes
    /// Whether the gateways' own topics have a subscription of that breadth.
    private(set) var subscribed: Set<Breadth> = []
    private let session: Session
    private var request: Request?

    init(_ session: Session) { self.session = session }

    var isBusy: Bool { request != nil }

    func startOver(taking breadth: Breadth) {
        taken = breadth
        subscribed = []
        request = nil
    }

    func takes(_ message: MQTTMessage) -> Bool {
        message.subscription.map { $0 == taken.rawValue } ?? session.topics.contains(message.content.topic)
    }

    /// The gateways' topics, or all of them.
    func subscribe(_ breadth: Breadth) {
        ask(for: base(of: breadth), as: breadth) { [unowned self] isGranted in
            if isGranted { subscribed.insert(breadth) }
        }
    }

    func subscribe(to scopes: [Scope], then finish: @escaping (_ isGranted: Bool) -> Void) {
        ask(for: scopes.map(session.topics.filter), as: .scopes, then: finish)
    }

    func unsubscribe(_ breadth: Breadth) {
        if subscribed.remove(breadth) != nil { session.decisions.act(.unsubscribe(base(of: breadth))) }
    }

    func unsubscribe(from scopes: [Scope]) {
        if !scopes.isEmpty { session.decisions.act(.unsubscribe(scopes.map(session.topics.filter))) }
    }

    /// Both kinds must be in place.
    func changeOver(to breadth: Breadth) {
        request = Request(filters: [], breadth: breadth, fence: session.nextFence(), sentAt: session.now) {
            [unowned self] _ in
            taken = breadth
        }
        send()
    }

    func answered(_ filter: String, isGranted: Bool) {
        guard let asked = request, asked.filters.contains(ExactText(filter)) else { return }
        // There is no doing without these, so they are asked for again in a while.
        guard isGranted || !base(of: asked.breadth).contains(filter) else { return }
        request?.filters.remove(ExactText(filter))
        if !isGranted || request?.filters.isEmpty == true { request.take()?.finish(isGranted) }
    }

    func fenceReturned(_ number: Int) { if request?.fence == number { request.take()?.finish(true) } }

    /// A broker that is dropping messages drops its answers too.
    func tick() { if let request, session.now >= request.sentAt + Timing.fenceWait { send() } }

    private func base(of breadth: Breadth) -> [String] {
        let topics = session.topics
        guard breadth == .scopes, let run = session.runs.own else { return [topics.everything] }
        return topics.common + [topics.fence(run), topics.answers(run)]
    }

    private func ask(for filters: [String], as breadth: Breadth, then finish: @escaping (Bool) -> Void) {
        request = Request(
            filters: Set(filters.map(ExactText.init)), breadth: breadth, sentAt: session.now, finish: finish)
        send()
    }

    private func send() {
        request?.sentAt = session.now
        guard let request else { return }
        if let number = request.fence {
            for fence in session.fences(number, qos: [1]) { session.decisions.act(.fence(fence)) }
            return
        }
        let id = session.guarantees.copiesForEachFilter ? request.breadth.rawValue : nil
        session.decisions.act(.subscribe(request.filters.map { Subscription($0.text, id: id, mode: .liveOnly) }))
    }
}
