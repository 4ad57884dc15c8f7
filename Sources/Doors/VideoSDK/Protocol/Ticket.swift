import Crypto
import Doors
import JSON
import Signals
import Text
import Time

/// What a client shows to enter.
struct Ticket: Equatable {
    /// What a genuine ticket allows.
    struct Grant {
        let room: RoomName
        let signer: Secret
        /// Whether the token names its participant. Otherwise the id is only the client's word.
        let provesID: Bool
        /// Where the token has them, they win over what the client says of itself.
        let name: String?
        let info: JSONValue?
        let tokenDigest: Bytes
    }

    let token: Secret
    let roomID: String
    /// Nil for the call that comes before the socket, which names nobody.
    let participant: UserID?

    /// A token without `roomId` or `participantId` is good for any, as on the hosted service.
    func grant(under settings: VideoSDKSettings, to caller: Caller, at now: Timestamp) throws(Refusal) -> Grant {
        let read: WebToken
        do { read = try WebToken(token.revealed) } catch { throw Refusal(error) }
        let signer = try caller.signer(of: read, among: settings.secrets, at: now)
        let claims = read.claims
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
        return Grant(
            room: room, signer: signer, provesID: claims["participantId"]?.identifier != nil,
            name: claims["name"]?.string, info: claims["info"]?.object?.json,
            tokenDigest: Digest.sha256(Bytes(token.revealed)))
    }
}

extension JSONObject {
    fileprivate func permits(_ value: String, as claim: String) -> Bool {
        guard let claimed = self[claim], claimed != .null else { return true }
        return claimed.identifier?.isExactly(value) == true
    }
}
