import Text

/// The URL that opens a socket: `/app/<key>?protocol=7`.
enum Handshake {
    static let pathPrefix = "/app/"

    /// Java's client says 5 and Pysher 6. Their frames are those of 7.
    private static let versions = 5...7

    /// The path from `/app/` on, or nil if it is no socket's. A proxy may have taken the prefix off already.
    static func socketPath(_ path: String, prefix: String) -> String? {
        [path.removing(prefix: prefix), path].lazy.compactMap { $0 }.first { $0.begins(with: pathPrefix) }
    }

    static func check(path: String, protocolVersion: String?, appKey: String) throws(PusherError) {
        guard let key = path.removing(prefix: pathPrefix), !key.isEmpty, key.cut(at: "/") == nil else {
            throw PusherError("the path must be /app/<key>", code: .badPath)
        }
        guard key.percentDecoded?.isExactly(appKey) == true else {
            throw PusherError("no app has this key", code: .unknownApp)
        }
        guard let protocolVersion else { throw PusherError("the URL must hold ?protocol=7", code: .missingProtocol) }
        guard let version = Int(protocolVersion) else {
            throw PusherError("protocol must be a whole number", code: .malformedProtocol)
        }
        guard versions.contains(version) else {
            throw PusherError("protocol \(version) is not served; use 5, 6 or 7", code: .unsupportedProtocol)
        }
    }
}
