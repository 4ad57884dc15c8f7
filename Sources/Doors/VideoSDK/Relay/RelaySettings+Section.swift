import Config
import Crypto
import Net
import Text

extension RelaySettings {
    init?(_ section: Section) {
        let hostedRoom = section.live.require("room", .text)
        let credentials = Credentials(section)
        let api = section.live.value("api_url", .apiURL) ?? Endpoint(Self.hostedAPI)
        let authority = section.live.value("ca", .file)
        let name = section.live.value("name", .text)
        let region = section.live.value("region", .text)
        let rate = section.live.value("rate", .integer(1...10_000))
        let pingInterval = section.live.value("ping_interval", .duration(0.1...300))

        guard let hostedRoom, let credentials, let api else { return nil }
        self.init(hostedRoom: hostedRoom, credentials: credentials, api: api)
        self.authority = authority
        self.region = region
        self.name = name ?? self.name
        self.rate = rate ?? self.rate
        self.pingInterval = pingInterval ?? self.pingInterval
    }
}

extension RelaySettings.Credentials {
    fileprivate init?(_ section: Section) {
        let remedy = "Give either token, or api_key and secret."
        switch (
            section.live.value("token", .token), section.live.value("api_key", .text),
            section.live.value("secret", .foreignSecret)
        ) {
        case (let token?, nil, nil): self = .token(token)
        case (nil, let key?, let secret?): self = .key(key, secret: secret)
        case (.some, _, _):
            section.complain(about: "token", "is given beside api_key or secret", remedy)
            return nil
        case (nil, let key, let secret):
            let missing = key != nil ? "secret" : secret != nil ? "api_key" : "token"
            if !section.hasProblems { section.complain(about: missing, "is missing", remedy) }
            return nil
        }
    }
}

extension ValueType<Secret> {
    /// It becomes a header as it is.
    fileprivate static var token: Self {
        foreignSecret.map { token throws(Complaint) in
            guard token.revealed.utf8.allSatisfy({ (0x21...0x7E).contains($0) }) else {
                throw Complaint(
                    "holds a space, or a character that no token has", "Give the JWT alone, without 'Bearer'.")
            }
            return token
        }
    }
}

extension ValueType<Endpoint> {
    fileprivate static var apiURL: Self {
        .scalar(.text, "an http or https URL with no query, such as \(RelaySettings.hostedAPI)") { text in
            guard let url = Endpoint(text), ["http", "https"].contains(url.scheme),
                !url.target.utf8.contains(where: { $0 == "?" || $0 == "#" })
            else { return nil }
            return url
        }
    }
}
