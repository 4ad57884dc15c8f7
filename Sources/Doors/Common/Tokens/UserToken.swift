import Crypto
import JSON
import Signals
import Text
import Time

/// What a genuine token says of a user of the Socket.IO or the HTTP door. It is kept for as long as their socket.
package final class UserToken {
    package enum Signer: Equatable {
        case secret(Secret)
        /// Other paths would make another user or room of the same token.
        case provider(issuer: String, audience: String, userPath: String?, roomPath: String?)
    }

    package let signer: Signer
    /// As it is written, which may be no room's name. Without one, it is for any room with `signed_in`.
    package let room: String?
    /// Only a token that follows someone may lack it.
    package let user: UserID?
    package let name: String?
    package let info: JSONValue?
    /// Set if its holder may see one user and nobody else.
    package let follower: FollowerView?
    /// It narrows the room's own lists.
    package let allowance: SignalPolicy
    /// Seconds since 1970.
    package let expiry: Double

    package init(_ claims: JSONObject, signedBy signer: Signer) throws(Refusal) {
        let claims = TokenClaims(claims)
        self.signer = signer
        room = try claims.identifier("room")
        user = try claims.user("sub")
        name = claims["name"]?.string
        info = claims["info"]
        follower = try claims.follower()
        allowance = try claims.allowance()
        expiry = claims["exp"]?.number?.value ?? 0
        guard user != nil || follower != nil else { throw .unusableToken("the token has no sub claim") }
        // Or a link to one delivery would show that courier in every room that they ever work in.
        guard follower == nil || room != nil else { throw .unusableToken("a token that follows needs a room claim") }
    }

    /// Such as a tracker's. Its holder reads nothing, and sends only the signals that it lists.
    package var onlyReports: Bool { allowance.receive.isEmpty }

    /// Its expiry, on the loop's clock.
    package func end(on scheduler: any Scheduler) -> Seconds { scheduler.now + expiry - scheduler.wall.seconds }

    /// `takesAnyRoom` is the room's `signed_in`.
    package func checkAdmits(to name: RoomName, takesAnyRoom: Bool) throws(Refusal) {
        guard let room else {
            if takesAnyRoom { return }
            throw Refusal("the token has no room claim, and this room does not have signed_in", cause: .unauthorized)
        }
        guard room.isExactly(name.text) else { throw Refusal("the token is for another room", cause: .forbidden) }
    }

    package static func sign(_ request: TokenRequest, with secret: Secret) -> String {
        var claims: JSONObject = [
            "sub": request.user, "room": request.room, "name": request.name, "follow": request.followed,
            "show": request.shownKeys.isEmpty ? nil : request.shownKeys,
            "zones": request.shownZones.isEmpty ? nil : request.shownZones, "exp": request.expiry,
        ]
        if request.isTracker {
            claims["send"] = [Signal.Kind.location.rawValue, Signal.Kind.presence.rawValue].json
            claims["receive"] = .array([])
        }
        return WebToken.sign(claims, with: secret)
    }
}

/// A claim that is there and cannot be read spoils the token, since leaving it out could allow more than was meant.
private struct TokenClaims {
    private let object: JSONObject

    init(_ object: JSONObject) { self.object = object }

    subscript(name: String) -> JSONValue? { object[name] == .null ? nil : object[name] }

    func identifier(_ name: String) throws(Refusal) -> String? {
        guard let value = self[name] else { return nil }
        guard let text = value.identifier else { throw .unusableToken("the token's \(name) is not text") }
        return text
    }

    func user(_ name: String) throws(Refusal) -> UserID? {
        guard let value = self[name] else { return nil }
        guard let user = value.identifier.flatMap(UserID.init) else {
            throw .unusableToken("the token's \(name) is unusable: \(UserID.rule)")
        }
        return user
    }

    func follower() throws(Refusal) -> FollowerView? {
        guard let followed = try user("follow") else {
            // Such as a link that was made before its order had a courier. It would show the whole room.
            guard object["follow"] == nil, self["show"] == nil, self["zones"] == nil else {
                throw .unusableToken("the token has a follower's claims, and follows nobody")
            }
            return nil
        }
        var view = FollowerView(of: followed)
        view.shownKeys = Set(try texts("show")?.map(ExactText.init) ?? [])
        view.zonePatterns = try texts("zones") ?? []
        return view
    }

    func allowance() throws(Refusal) -> SignalPolicy {
        var policy = SignalPolicy.everything
        if let sent = try signals("send") { policy.send = sent }
        if let received = try signals("receive") { policy.receive = received }
        return policy
    }

    private func signals(_ name: String) throws(Refusal) -> Set<Signal.Kind>? {
        guard let words = try texts(name) else { return nil }
        let kinds = words.compactMap(Signal.Kind.init)
        guard kinds.count == words.count else {
            throw .unusableToken("the token's \(name) may list only like, reaction, presence and location")
        }
        return Set(kinds)
    }

    /// One value stands for a list of one.
    private func texts(_ name: String) throws(Refusal) -> [String]? {
        guard let value = self[name] else { return nil }
        let items = value.array ?? [value]
        let texts = items.compactMap(\.identifier)
        guard texts.count == items.count else { throw .unusableToken("the token's \(name) is not a list of texts") }
        return texts
    }
}

extension Refusal {
    fileprivate static func unusableToken(_ reason: String) -> Refusal { Refusal(reason, cause: .unauthorized) }
}
