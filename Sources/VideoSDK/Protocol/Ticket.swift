import Crypto
import JSON
import Signals
import Text
import Time

/// What a client shows to enter.
struct Ticket: Equatable {
    let token: Secret
    let roomID: String
    /// Nil for the call that comes before the socket, which names nobody.
    let participant: UserID?

    /// A token without `roomId` or `participantId` is good for any, as on the hosted service.
    func room(under settings: VideoSDKSettings, at now: Timestamp) throws(Refusal) -> RoomName {
        guard let secret = settings.secret else { throw Refusal("videosdk.secret is not set") }
        let claims: JSONObject
        do { claims = try WebToken.verify(token.revealed, with: secret, at: now) } catch {
            throw Refusal(error.description)
        }
        guard claims["permissions"]?.array?.contains(.string("allow_join")) == true else {
            throw Refusal("the token's permissions lack allow_join")
        }
        guard claims.permits(roomID, as: "roomId") else { throw Refusal("the token is for another room") }
        if let participant, !claims.permits(participant.text, as: "participantId") {
            throw Refusal("the token is for another participant")
        }
        guard let room = settings.roomIDs.room(called: roomID) else {
            throw Refusal("no room has that videosdk.room")
        }
        return room
    }
}

extension JSONObject {
    fileprivate func permits(_ value: String, as claim: String) -> Bool {
        guard let claimed = self[claim], claimed != .null else { return true }
        return claimed.identifier?.isExactly(value) == true
    }
}
