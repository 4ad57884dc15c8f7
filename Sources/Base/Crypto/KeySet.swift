import JSON
import Text

/// The keys that an identity provider publishes. One that cannot be used costs only itself.
package struct KeySet {
    package struct Problem: Error, Equatable, CustomStringConvertible {
        package let description: String
    }

    package enum Match {
        case keys([PublicKey])
        /// The token names a key of the set, which cannot have signed it.
        case unusable(PublicKey.Problem)
        case unknown
    }

    private struct Entry {
        let id: JSONValue?
        let key: Result<PublicKey, PublicKey.Problem>
    }

    /// A set is read within one turn of the loop.
    private static let mostKeys = 200
    /// Each try is what a forged token costs.
    private static let mostTries = 4

    private let entries: [Entry]

    package init(parsing bytes: Bytes) throws(Problem) {
        guard let document = try? JSONValue(parsing: bytes) else {
            throw Problem(description: "the answer is not JSON")
        }
        guard document["jwks_uri"] == nil else {
            throw Problem(description: "the answer is a discovery document, whose jwks_uri is the URL to use")
        }
        let keys = document["keys"]?.array?.compactMap(\.object).filter { $0["kty"] != nil } ?? []
        guard !keys.isEmpty else { throw Problem(description: "the answer lists no keys") }
        guard keys.count <= Self.mostKeys else {
            throw Problem(description: "the answer lists over \(Self.mostKeys) keys")
        }
        entries = keys.map { key in
            Entry(id: key["kid"], key: Result { () throws(PublicKey.Problem) in try PublicKey(key) })
        }
    }

    package var usableKeys: [PublicKey] { entries.compactMap { try? $0.key.get() } }

    /// Of a token's header, only `kid` and `alg` are read. A key that it carries or points to proves nothing.
    package func match(for token: WebToken) -> Match {
        let id = token.header["kid"]
        let named = entries.filter { id == nil || $0.id == id }
        let fitting = named.compactMap { try? $0.key.get() }.filter { $0.fits(token) }
        guard fitting.isEmpty else { return .keys(Array(fitting.prefix(Self.mostTries))) }
        guard id != nil, let entry = named.first else { return .unknown }
        switch entry.key {
        case .success(let key): return .unusable(.init("is only for \(key.algorithms.joined(separator: ", "))"))
        case .failure(let problem): return .unusable(problem)
        }
    }
}
