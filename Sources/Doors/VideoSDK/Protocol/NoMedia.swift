import JSON

/// Answers to the media negotiation that the SDK goes through in every mode. They name no codec, candidate or server,
/// so it finishes joining and has nowhere to send a packet.
enum NoMedia {
    /// The JSON `[]` as the SDK wants its ICE servers: AES-256-CBC under the fixed key and IV in `videosdk/utils.py`,
    /// then base64. It is no secret. An empty list also keeps the SDK from a public STUN server.
    static let iceServers = "DGO2b2NTLB3rcWF9q/O+Pg=="

    static func answer(to request: ProtooRequest) -> JSONObject? {
        switch request.method {
        case "getRouterRtpCapabilities": ["codecs": JSONValue.array([]), "headerExtensions": JSONValue.array([])]
        case "createWebRtcTransport": transport(id: "transport-\(request.id)")
        case "connectWebRtcTransport": JSONObject()
        case "produceData": ["id": "data-\(request.id)"]
        default: nil
        }
    }

    private static func transport(id: String) -> JSONObject {
        let fingerprint: JSONObject = [
            "algorithm": "sha-256", "value": Array(repeating: "00", count: 32).joined(separator: ":"),
        ]
        let ice: JSONObject = ["usernameFragment": "none", "password": "thisdoorcarriesnomedia", "iceLite": true]
        let dtls: JSONObject = ["role": "auto", "fingerprints": [fingerprint]]
        let sctp: JSONObject = ["port": 5000, "OS": 1024, "MIS": 1024, "maxMessageSize": 262_144]
        return [
            "id": id, "iceParameters": ice, "iceCandidates": JSONValue.array([]), "dtlsParameters": dtls,
            "sctpParameters": sctp,
        ]
    }
}
