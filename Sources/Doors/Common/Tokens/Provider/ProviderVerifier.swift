import Crypto
import JSON
import Signals
import Telemetry
import Time

/// Checks the tokens of a door's identity provider. Signatures are checked in slices, since each is slow.
final class ProviderVerifier {
    private enum Progress {
        case verified(UserToken)
        case needsTurn, needsKeys
    }

    private static let longestToken = 16_384
    /// A returning crowd is better let in late than refused, since a Socket.IO client does not try again by itself.
    private static let longestWait: Seconds = 20

    private let door: DoorID
    private let context: DoorContext
    private let slicedWork: SlicedWork
    private var provider: ProviderSettings?
    private var keySource: KeySource?
    private var backlog = TokenBacklog(bytes: 48 << 20)
    private var signatures = SignatureCache(capacity: 98_000)
    private var isWorking = false
    private var signatureChecks = 0

    init(of door: DoorID, in context: DoorContext) {
        self.door = door
        self.context = context
        slicedWork = SlicedWork(.requests, on: context.loop)
    }

    /// Tokens that are waiting are judged by the new settings.
    func trust(_ provider: ProviderSettings?) {
        self.provider = provider
        guard provider?.source != keySource?.source else { return }
        keySource = provider.map { provider in
            KeySource(provider.source, of: door, in: context) { [weak self] in self?.resumeAll() }
        }
        registerMetrics()
        resumeAll()
    }

    func verify(
        _ token: WebToken, from address: ClientAddress, while isWanted: @escaping () -> Bool,
        then answer: @escaping (Result<UserToken, Refusal>) -> Void
    ) {
        let waiting = WaitingToken(
            text: token.text, address: address, arrival: context.loop.now, isWanted: isWanted, answer: answer)
        advance(waiting, token, hasTurn: false)
    }

    private func registerMetrics() {
        let labels: Metrics.Labels = ["door": "\(door)"]
        context.metrics.gauge("tokens_waiting", "A provider's tokens that wait for a check or a key.", labels) {
            [weak self] in self?.backlog.count ?? 0
        }
        context.metrics.counter("signature_checks", "Checks of a token against a provider's key.", labels) {
            [weak self] in self?.signatureChecks ?? 0
        }
    }

    private func advance(_ waiting: WaitingToken, _ token: WebToken, hasTurn: Bool) {
        do throws(Refusal) {
            switch try judge(token, since: waiting.arrival, hasTurn: hasTurn) {
            case .verified(let user): waiting.answer(.success(user))
            case .needsTurn:
                guard backlog.add(waiting) else { throw .tooManyTokens }
                startWork()
            case .needsKeys:
                guard backlog.addAwaitingKeys(waiting) else { throw .tooManyTokens }
            }
        } catch {
            waiting.answer(.failure(error))
        }
    }

    private func judge(_ token: WebToken, since arrival: Seconds, hasTurn: Bool) throws(Refusal) -> Progress {
        guard let provider, let keySource else { throw Refusal(.wrongAlgorithm) }
        try Self.checkForm(of: token)
        try provider.checkClaims(of: token, at: context.loop.wall)
        let id = token.header["kid"]
        switch keySource.keys?.match(for: token) ?? .unknown {
        case .unusable(let problem): throw Refusal("the token's key \(problem)", cause: .unauthorized)
        case .keys(let keys):
            if keys.contains(where: { signatures.recalls(token, signedBy: $0) }) {
                return .verified(try provider.userToken(from: token.claims))
            }
            guard hasTurn else { return .needsTurn }
            guard context.loop.now - arrival < Self.longestWait else { throw .tooManyTokens }
            if checkSignature(of: token, against: keys) { return .verified(try provider.userToken(from: token.claims)) }
            // A token that names no key may come from one that is new.
            guard id == nil else { throw Refusal(.wrongSignature) }
        case .unknown: break
        }
        switch keySource.seekKey(id, forTokenSince: arrival) {
        case .worthWaiting: return .needsKeys
        case .keyDoesNotExist: throw Refusal("none of the provider's keys has signed the token", cause: .unauthorized)
        case .cannotTell: throw .unavailable("the token's key is unknown, and the provider cannot be asked just now")
        }
    }

    private static func checkForm(of token: WebToken) throws(Refusal) {
        guard token.text.utf8.count <= longestToken else {
            throw Refusal("the token is over \(longestToken) bytes", cause: .unauthorized)
        }
        guard PublicKey.algorithms.contains(token.header["alg"]?.string ?? "") else {
            let known = PublicKey.algorithms.joined(separator: ", ")
            throw Refusal("the token's alg is not supported: a provider must use one of \(known)", cause: .unauthorized)
        }
    }

    private func checkSignature(of token: WebToken, against keys: [PublicKey]) -> Bool {
        for key in keys {
            signatureChecks += 1
            guard key.hasSigned(token) else { continue }
            signatures.remember(token, signedBy: key)
            return true
        }
        return false
    }

    private func resumeAll() {
        backlog.resumeAll()
        startWork()
    }

    private func startWork() {
        guard !isWorking else { return }
        isWorking = true
        slicedWork.repeatedly { [weak self] in self?.takeStep() ?? false }
    }

    private func takeStep() -> Bool {
        guard let waiting = backlog.takeNext() else {
            isWorking = false
            return false
        }
        if waiting.isWanted(), let token = try? WebToken(waiting.text) { advance(waiting, token, hasTurn: true) }
        return true
    }
}

extension Refusal {
    fileprivate static var tooManyTokens: Refusal { .unavailable("too many tokens are waiting to be checked") }
}
