import Crypto
import Text

/// A call to the HTTP API, in the parts that its signature covers.
struct APIRequest {
    typealias Parameter = (name: String, value: String)

    private static let clockTolerance = 600.0

    let method: String
    let path: String
    /// Percent-decoded.
    let query: [Parameter]
    let body: Bytes

    subscript(name: String) -> String? { query.first { $0.name.lowercased().isExactly(name) }?.value }

    func authenticate(for app: PusherSettings, at now: Timestamp) throws(APIError) {
        guard try required("auth_key").isExactly(app.key) else { throw .unauthorized("no app has this auth_key") }
        guard try required("auth_version") == "1.0" else { throw .unauthorized("auth_version must be 1.0") }
        guard let time = Int(try required("auth_timestamp")), abs(Double(time) - now.seconds) <= Self.clockTolerance
        else { throw .unauthorized("auth_timestamp must be within 600 seconds of \(Int(now.seconds))") }
        guard app.secret.verifies(hexSignature: try required("auth_signature"), of: signedText) else {
            throw .unauthorized("auth_signature does not match the method, path and query; check the app's secret")
        }
        // Python's SDK sends the digest of an empty body too.
        guard !body.isEmpty || self["body_md5"] != nil else { return }
        guard try required("body_md5") == Digest.md5(body).hex else {
            throw .unauthorized("body_md5 does not match the body")
        }
    }

    private func required(_ name: String) throws(APIError) -> String {
        guard let value = self[name] else { throw .unauthorized("the query lacks \(name)") }
        return value
    }

    private var signedText: Bytes {
        let parameters = query.map { (name: ExactText($0.name.lowercased()), value: $0.value) }
            .filter { $0.name.text != "auth_signature" }
            .sorted { $0.name < $1.name }
        return Bytes("\(method)\n\(path)\n" + parameters.map { "\($0.name)=\($0.value)" }.joined(separator: "&"))
    }
}
