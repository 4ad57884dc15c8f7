import Crypto
import Signals
import Time

/// Checks the tokens of the Socket.IO and HTTP doors.
package final class TokenVerifier {
    package var settings: TokenSettings { didSet { providerVerifier.trust(settings.provider) } }
    private let door: DoorID
    private let context: DoorContext
    private let providerVerifier: ProviderVerifier

    package init(_ settings: TokenSettings, of door: DoorID, in context: DoorContext) {
        self.settings = settings
        self.door = door
        self.context = context
        providerVerifier = ProviderVerifier(of: door, in: context)
        providerVerifier.trust(settings.provider)
    }

    /// A token that a secret has signed is answered before this returns. Any other may take some turns, or seconds.
    /// `isWanted` spares the work for a client that has gone meanwhile, which is then not answered.
    package func verify(
        _ text: String, from caller: Caller, while isWanted: @escaping () -> Bool,
        then answer: @escaping (Result<UserToken, Refusal>) -> Void
    ) {
        let token: WebToken
        do { token = try WebToken(text) } catch { return answer(.failure(Refusal(error))) }
        if settings.provider != nil && !token.usesSecret {
            return providerVerifier.verify(token, from: caller.address, while: isWanted, then: answer)
        }
        answer(Result { () throws(Refusal) in try verifyBySecret(token, from: caller) })
    }

    /// Whether whatever signed a token is still believed, after a reload.
    package func stillTrusts(_ token: UserToken) -> Bool {
        switch token.signer {
        case .secret(let secret): settings.secrets.contains(secret)
        case .provider: token.signer == settings.provider?.signer
        }
    }

    private func verifyBySecret(_ token: WebToken, from caller: Caller) throws(Refusal) -> UserToken {
        guard !settings.secrets.isEmpty else {
            throw Refusal("tokens cannot be checked, since \(door).secret is not set", cause: .unauthorized)
        }
        let secret = try caller.signer(of: token, among: settings.secrets, at: context.hub.scheduler.wall)
        return try UserToken(token.claims, signedBy: .secret(secret))
    }
}
