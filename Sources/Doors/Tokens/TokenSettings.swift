import Config
import Crypto

/// Whose tokens a door believes.
package struct TokenSettings: Equatable, Sendable {
    /// The first signs, and any verifies.
    package var secrets: [Secret]

    package init(secrets: [Secret] = []) { self.secrets = secrets }

    /// From a door's own section.
    package init(_ section: Section) {
        secrets = section.live.value("secret", .secrets) ?? []
    }
}
