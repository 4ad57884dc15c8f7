import Config
import Crypto

/// Whose tokens a door believes.
package struct TokenSettings: Equatable, Sendable {
    /// The first signs, and any verifies.
    package var secrets: [Secret]
    package var provider: ProviderSettings?

    package init(secrets: [Secret] = []) { self.secrets = secrets }

    /// From a door's own section.
    package init(_ section: Section) {
        secrets = section.live.value("secret", .secrets) ?? []
        provider = section.live.section("jwks", ProviderSettings.init)
    }
}
