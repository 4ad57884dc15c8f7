import JSON
import Signals
import Text

/// A request of protoo, the signalling protocol of the Python SDK.
struct ProtooRequest: Equatable {
    /// Deep enough for the SDK's own requests, however low `limits.json_depth` is.
    private static let envelopeDepth = 8

    let id: JSONNumber
    let method: String
    let data: JSONObject

    /// Nil for a response or a notification, neither of which needs an answer.
    init?(parsing text: Bytes, limits: AppLimits) throws(Refusal) {
        let frame: JSONValue
        do { frame = try JSONValue(parsing: text, maxDepth: limits.jsonDepth + Self.envelopeDepth) } catch {
            throw Refusal("a frame must be JSON: \(error)")
        }
        if frame["response"]?.bool == true || frame["notification"]?.bool == true { return nil }
        guard frame["request"]?.bool == true, let id = frame["id"]?.number, let method = frame["method"]?.string
        else { throw Refusal("a protoo request has request: true, a numeric id and a method") }
        self.id = id
        self.method = method
        data = frame["data"]?.object ?? [:]
    }
}

/// What the door sends.
enum ProtooFrame: Equatable {
    case success(JSONNumber, JSONObject)
    case failure(JSONNumber, Refusal)
    case entryAllowed(UserID, room: RoomName)
    case newPeer(Signal)
    case peerClosed(UserID)
    case message(JSONValue)

    /// Bytes in a list that goes in one frame. The Python SDK hangs up on a frame over a mebibyte.
    static let largestList = 512 * 1024

    var encoded: Bytes {
        let frame: JSONObject =
            switch self {
            case .success(let id, let data): ["response": true, "id": id, "ok": true, "data": data]
            case .failure(let id, let reason):
                ["response": true, "id": id, "ok": false, "errorCode": 400, "errorReason": reason.description]
            case .entryAllowed(let user, let room):
                Self.notification(
                    "entryResponded", ["id": user, "sessionId": room, "decision": "allowed"] as JSONObject)
            case .newPeer(let member): Self.notification("newPeer", Self.peer(member))
            case .peerClosed(let user): Self.notification("peerClosed", ["peerId": user] as JSONObject)
            case .message(let message): Self.notification("pubsubMessage", message)
            }
        return frame.encoded()
    }

    static func peer(_ member: Signal) -> JSONObject {
        [
            "id": member.user, "displayName": member.name ?? member.user.text, "device": "Unknown",
            "mode": "SIGNALLING_ONLY", "metaData": (member.info ?? member.data?["metaData"])?.object ?? JSONObject(),
        ]
    }

    private static func notification(_ method: String, _ data: some JSONRepresentable) -> JSONObject {
        ["notification": true, "method": method, "data": data]
    }
}
