import Text

/// Signs a POST as Standard Webhooks does, so that a receiver can check it with one of their libraries.
package struct WebhookKey: Equatable, Sendable {
    private let secret: Secret
    private let key: HMACKey

    /// After `whsec_` comes the key in base64, and nil is for one that is not. Any other secret is itself the key.
    package init?(_ secret: Secret) {
        var bytes = Bytes(secret.revealed)
        if let encoded = secret.revealed.removing(prefix: "whsec_") {
            guard let decoded = Bytes(base64: encoded), !decoded.isEmpty else { return nil }
            bytes = decoded
        }
        self.secret = secret
        key = HMACKey(bytes)
    }

    package static func == (left: Self, right: Self) -> Bool { left.secret == right.secret }

    /// For the header `webhook-signature`. `timestamp` is in seconds since 1970.
    package func signature(of body: Bytes, id: String, timestamp: Int) -> String {
        "v1," + key.sign(Bytes("\(id).\(timestamp).") + body).base64
    }
}
