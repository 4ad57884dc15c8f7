import Crypto
import Net
import Signals
import Time

/// Where a request or a socket comes from.
package struct Caller: Equatable, Sendable {
    package let address: ClientAddress
    /// A program or a page of this machine, with no proxy in between.
    package let isLocal: Bool

    package init(address: ClientAddress, isLocal: Bool) {
        self.address = address
        self.isLocal = isLocal
    }

    package init(_ exchange: HTTPExchange) {
        self.init(address: ClientAddress(octets: exchange.client.octets), isLocal: exchange.isLocal)
    }

    /// The secret that this caller shows to know, if any. Throws if that proves nothing, since everyone knows it.
    package func secret(among secrets: [Secret], provenBy isProven: (Secret) -> Bool) throws(Refusal) -> Secret? {
        guard let secret = secrets.first(where: isProven) else { return nil }
        guard isLocal || !secret.isPublic else {
            throw Refusal(
                "the sample's secret is public, so it works only for a direct request from this machine. "
                    + "Give the gateway a secret of its own",
                cause: .unauthorized)
        }
        return secret
    }

    /// The secret that has signed a token which is in date.
    package func signer(of token: WebToken, among secrets: [Secret], at now: Timestamp) throws(Refusal) -> Secret {
        guard token.usesSecret else { throw Refusal(.wrongAlgorithm) }
        guard let secret = try secret(among: secrets, provenBy: token.isSigned) else { throw Refusal(.wrongSignature) }
        do { try token.checkDates(at: now) } catch { throw Refusal(error) }
        return secret
    }
}

extension Refusal {
    package init(_ problem: WebToken.Problem) {
        self.init(problem.description, cause: problem == .expired ? .expired : .unauthorized)
    }
}
