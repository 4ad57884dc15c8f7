import Crypto
import JSON
import Net
import Signals
import Telemetry
import Time

/// Keeps a provider's last good set of keys, and fetches newer ones.
final class KeySource {
    /// What to make of a token whose key is not in the set.
    enum Outlook { case worthWaiting, keyDoesNotExist, cannotTell }

    private enum State { case idle, fetching, overdue }

    private struct Fetch {
        let begun: Seconds
        /// The key id that it was made for.
        let soughtID: JSONValue?
    }

    /// Tokens wait this long for a fetch, which itself goes on for longer.
    private static let patience: Seconds = 3
    private static let timeout: Seconds = 20
    private static let sizeLimit = 1 << 20

    let source: ProviderSettings.Source
    private(set) var keys: KeySet?
    private let door: DoorID
    private let context: DoorContext
    private let client: HTTPClient
    private let endWait: () -> Void
    private let successes: Counter
    private let failures: Counter
    private var plan = KeyFetchPlan()
    private var state = State.idle
    private var lastGoodFetch: Fetch?
    private var lastFailedFetch: Fetch?
    private var loggedProblem: String?
    private lazy var timer = Timer(context.loop) { [unowned self] in timerFired() }

    /// `endWait` is called when a fetch has ended or is overdue.
    init(_ source: ProviderSettings.Source, of door: DoorID, in context: DoorContext, endWait: @escaping () -> Void) {
        self.source = source
        self.door = door
        self.context = context
        self.endWait = endWait
        client = HTTPClient(context.loop)
        let help = "Fetches of an identity provider's keys."
        successes = context.metrics.counter("key_fetches", help, ["door": "\(door)", "result": "ok"])
        failures = context.metrics.counter("key_fetches", help, ["door": "\(door)", "result": "failed"])
        fetch(seeking: nil)
    }

    /// Starts a fetch if that may help, and is allowed. Only a set that is newer than a token can prove it wrong.
    func seekKey(_ id: JSONValue?, forTokenSince arrival: Seconds) -> Outlook {
        if let lastGoodFetch, lastGoodFetch.begun >= arrival { return .keyDoesNotExist }
        if let lastFailedFetch, lastFailedFetch.begun >= arrival { return .cannotTell }
        switch state {
        case .fetching: return .worthWaiting
        case .overdue: return .cannotTell
        case .idle: break
        }
        guard plan.admitsDemand(at: context.loop.now) else {
            return id != nil && id == lastGoodFetch?.soughtID ? .keyDoesNotExist : .cannotTell
        }
        fetch(seeking: id)
        return .worthWaiting
    }

    private func timerFired() {
        guard state == .fetching else { return fetch(seeking: nil) }
        state = .overdue
        endWait()
    }

    private func fetch(seeking id: JSONValue?) {
        let fetch = Fetch(begun: context.loop.now, soughtID: id)
        state = .fetching
        timer.start(after: Self.patience)
        client.get(source.url, limit: Self.sizeLimit, timeout: Self.timeout, authority: source.authority) {
            [weak self] answer in self?.finish(fetch, with: answer)
        }
    }

    private func finish(_ fetch: Fetch, with answer: HTTPClient.Answer) {
        state = .idle
        do {
            let response = try answer.get()
            guard response.status == 200 else { throw NetProblem("the answer has status \(response.status)") }
            accept(try KeySet(parsing: response.body), from: fetch)
        } catch {
            lastFailedFetch = fetch
            failures.add()
            timer.start(after: plan.fetchFailed())
            let outcome = keys == nil ? "Its tokens are refused until they arrive" : "The last ones stay in use"
            report("cannot fetch the provider's keys from \(source.url): \(error). \(outcome)")
        }
        endWait()
    }

    private func accept(_ set: KeySet, from fetch: Fetch) {
        keys = set
        lastGoodFetch = fetch
        successes.add()
        timer.start(after: plan.fetchSucceeded())
        if set.usableKeys.isEmpty {
            report("\(source.url) has no RSA or EC key that can verify a token, so its tokens are refused")
        } else if loggedProblem.take() != nil {
            context.log.info("\(door).jwks: the provider's keys have arrived from \(source.url)")
        }
    }

    /// A problem that lasts is logged once.
    private func report(_ problem: String) {
        guard problem != loggedProblem else { return }
        loggedProblem = problem
        context.log.warning("\(door).jwks: \(problem)")
    }
}
