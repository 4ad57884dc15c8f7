import EngineIO
import JSON
import Signals

/// What differs between generations of client at this layer.
enum Dialect {
    /// Socket.IO 1 and 2, which are put in the main namespace without asking.
    case old
    case current

    init(_ generation: Generation) { self = generation == .v4 ? .current : .old }

    func acceptance(of socketID: String) -> JSONValue? {
        switch self {
        case .old: nil
        case .current: (["sid": socketID] as JSONObject).json
        }
    }

    func refusal(_ reason: Refusal) -> JSONValue {
        switch self {
        case .old: .string(reason.description)
        case .current: (["message": reason.description] as JSONObject).json
        }
    }

    /// One packet, without the attachments that follow it.
    func message(
        _ kind: SocketPacket.Kind, in namespace: String, ackID: Int? = nil, _ json: JSONValue?, attachments: Int = 0
    ) -> EngineMessage {
        // Old clients disagree on how to encode and count other characters, and ASCII suits them all.
        let json = json?.encoded(asciiOnly: self == .old) ?? []
        return .text(
            SocketPacket(kind: kind, attachmentCount: attachments, namespace: namespace, ackID: ackID, json: json)
                .encoded)
    }
}
