import Config
import Formats
import Net

/// An OpenID Connect provider whose tokens a door believes.
package struct ProviderSettings: Equatable, Sendable {
    /// Where the keys come from. Keys are never carried over from one source to another.
    struct Source: Equatable {
        let url: Endpoint
        let issuer: String
        /// The path of a CA file to trust in place of the system's.
        let authority: String?
    }

    let source: Source
    let audience: String
    /// Each is nil for the claim of the usual name.
    var userPath: FieldPath?
    var namePath: FieldPath?
    var roomPath: FieldPath?

    var signer: UserToken.Signer {
        .provider(
            issuer: source.issuer, audience: audience, userPath: userPath?.description, roomPath: roomPath?.description)
    }
}

extension ProviderSettings {
    init?(_ section: Section) {
        let url = section.live.require("url", .keySetURL)
        let issuer = section.live.require("issuer", .scalar(.text, "the iss claim of the provider's tokens") { $0 })
        let audience = section.live.require("audience", .scalar(.text, "the aud claim of your app's tokens") { $0 })
        let authority = section.live.value("ca", .file)
        var paths: (user: FieldPath?, name: FieldPath?, room: FieldPath?)
        section.live.group("claims") { claims in
            paths.user = claims.live.value("user", .claimPath)
            paths.name = claims.live.value("name", .claimPath)
            paths.room = claims.live.value("room", .claimPath)
        }
        guard let url, let issuer, let audience else { return nil }
        self.init(
            source: Source(url: url, issuer: issuer, authority: authority), audience: audience, userPath: paths.user,
            namePath: paths.name, roomPath: paths.room)
    }
}

extension ValueType<Endpoint> {
    fileprivate static var keySetURL: Self {
        let expected = "the URL of the provider's keys, such as https://id.example.com/.well-known/jwks.json"
        return .scalar(.text, expected) { text throws(Complaint) in
            guard let url = Endpoint(text), ["http", "https"].contains(url.scheme) else { return nil }
            guard url.isSecure || url.isLoopback else {
                throw Complaint(
                    "is plain HTTP to another machine, so anyone on the way could swap the keys and sign in as any user",
                    "Use https://, with 'ca' if the provider's certificate is your own.")
            }
            return url
        }
    }
}

extension ValueType<FieldPath> {
    fileprivate static var claimPath: Self {
        .scalar(.text, "a claim's name or path, such as email, app.room or https://example.com/room") { FieldPath($0) }
    }
}
