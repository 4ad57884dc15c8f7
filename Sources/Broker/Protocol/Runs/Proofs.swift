import Crypto
import MQTT
import Text

/// Tells a gateway's messages from those of a device that copies their properties.
///
/// Each gateway puts a key on its heartbeat, which no device may read, and a proof by that key on all else that names a
/// run.
final class Proofs {
    private enum Credential {
        case key(KeyedHash)
        /// Its messages lose their properties on the way here, as over an MQTT 3.1.1 bridge between brokers.
        case stripped
    }

    /// What a run's name and its proof add to a packet.
    static let sealSize = 50

    private let ownKey = KeyedHash()
    private let runs: RunTable
    private var credentials: [RunID: Credential] = [:]

    init(runs: RunTable) { self.runs = runs }

    func runStarted(_ run: RunID) { remember(.key(ownKey), of: run) }

    func withKey(_ heartbeat: Publication) -> Publication { heartbeat.with("key", ownKey.keyText) }

    func heard(heartbeat: Publication, of run: RunID) {
        guard credentials[run] == nil else { return }
        let key = heartbeat[property: "key"].flatMap(KeyedHash.init)
        remember(key.map(Credential.key) ?? .stripped, of: run)
    }

    func losesProperties(_ run: RunID) -> Bool { if case .stripped = credentials[run] { true } else { false } }

    /// A leader that clears up after a run names that one, and signs as itself.
    func sealed(_ message: Publication) -> Publication {
        guard let named = message[property: "run"], let own = runs.own?.description else { return message }
        return message.with("proof", ownKey.proof(of: Self.signedPart(of: message))).with(
            "signer", named == own ? nil : own)
    }

    /// The message without its `run`, unless a gateway put that there. What was `stored` before we knew the runs cannot
    /// always be proven. It is of a dead run then, and counts for nothing.
    func vetted(_ message: Publication, wasStored: Bool) -> Publication {
        guard !message.properties.isEmpty, let run = message.run else { return message }
        let signer = message[property: "signer"].flatMap(RunID.init(_:)) ?? run
        let isGenuine =
            switch credentials[signer] {
            case .key(let key):
                constantTimeEqual(
                    Bytes(key.proof(of: Self.signedPart(of: message))), Bytes(message[property: "proof"] ?? ""))
            case .stripped: false
            case nil: wasStored && credentials[run] == nil
            }
        guard !isGenuine else { return message }
        var plain = message
        plain.properties.removeAll { $0.name == "run" }
        return plain
    }

    private func remember(_ credential: Credential, of run: RunID) {
        credentials = credentials.filter { runs.isOnline($0.key) || runs.hasEnded($0.key) }
        credentials[run] = credential
    }

    /// No topic or property may hold a zero, so the parts cannot be confused.
    private static func signedPart(of message: Publication) -> Bytes {
        var bytes = Bytes()
        bytes.reserveCapacity(message.payload.count + 256)
        bytes += message.topic.utf8
        for name in ["run", "except", "user", "gateway"] {
            bytes.append(0)
            bytes += (message[property: name] ?? "").utf8
        }
        bytes.append(0)
        bytes += message.payload
        return bytes
    }
}
