import Crypto
import Doors
import JSON
import Signals
import Text
import Time

/// A call to the HTTP API, in the parts that its signature covers.
struct APIRequest {
    typealias Parameter = (name: String, value: String)

    private static let clockTolerance = 600.0

    let method: String
    let path: String
    /// Percent-decoded.
    let query: [Parameter]
    let body: Bytes

    subscript(name: String) -> String? { query.first { $0.name.asciiLowercased.isExactly(name) }?.value }

    func authenticate(for app: PusherSettings, from caller: Caller, at now: Timestamp) throws(APIError) {
        guard try required("auth_key").isExactly(app.key) else { throw .unauthorized("no app has this auth_key") }
        guard try required("auth_version") == "1.0" else { throw .unauthorized("auth_version must be 1.0") }
        guard let time = Int(try required("auth_timestamp")), abs(Double(time) - now.seconds) <= Self.clockTolerance
        else { throw .unauthorized("auth_timestamp must be within 600 seconds of \(Int(now.seconds))") }
        let signature = try required("auth_signature")
        // PHP's SDK signs the path without its prefix, and the SDKs sign it before it is percent-encoded.
        let paths = [app.withoutPrefix(apiPath: path), path].flatMap { [$0, $0.percentDecoded ?? $0] }
        let signer: Secret?
        do {
            signer = try caller.secret(among: app.secrets) { secret in
                paths.contains { secret.verifies(hexSignature: signature, of: signedText(path: $0)) }
            }
        } catch {
            throw APIError(error)
        }
        guard signer != nil else {
            throw .unauthorized("auth_signature does not match the method, path and query; check the app's secret")
        }
        // Python's SDK sends the digest of an empty body too.
        guard !body.isEmpty || self["body_md5"] != nil else { return }
        guard try required("body_md5") == Digest.md5(body).hex else {
            throw .unauthorized("body_md5 does not match the body")
        }
    }

    /// The fields of the body, and those of the query that it lacks.
    func parameters(limits: AppLimits) throws(APIError) -> JSONValue {
        var fields = query.map { JSONObject.Field($0.name, .string($0.value)) }
        let channels = query.filter { $0.name.isExactly("channels[]") }.map(\.value)
        if !channels.isEmpty { fields.append(.init("channels", channels.json)) }
        guard !body.isEmpty else { return JSONObject(fields: fields).json }
        let value: JSONValue
        do { value = try JSONValue(parsing: body, maxDepth: limits.jsonDepth) } catch {
            throw .badRequest("cannot read the body: \(error)")
        }
        guard let object = value.object else { throw .badRequest("the body is not a JSON object") }
        return JSONObject(fields: fields + object.fields).json
    }

    private func required(_ name: String) throws(APIError) -> String {
        guard let value = self[name] else { throw .unauthorized("the query lacks \(name)") }
        return value
    }

    private func signedText(path: String) -> Bytes {
        let parameters = query.map { (name: ExactText($0.name.asciiLowercased), value: $0.value) }
            .filter { !$0.name.text.isExactly("auth_signature") }
            .sorted { $0.name < $1.name }
        var text = Bytes()
        text.reserveCapacity(256)
        for part in [method, "\n", path, "\n"] { text.append(part) }
        for (index, parameter) in parameters.enumerated() {
            for part in [index > 0 ? "&" : "", parameter.name.text, "=", parameter.value] { text.append(part) }
        }
        return text
    }
}

extension PusherSettings {
    /// The prefix is optional, since a proxy may have taken it off.
    func withoutPrefix(apiPath path: String) -> String {
        guard let rest = path.removing(prefix: pathPrefix), rest.begins(with: "/apps/") || rest.begins(with: "/users/")
        else { return path }
        return rest
    }
}
