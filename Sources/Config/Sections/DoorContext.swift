import Crypto
import Net

/// What the section of each door needs from the rest of the file.
struct DoorContext {
    let listeners: [ListenerSettings]
    let limits: Limits
    let rooms: RoomTable

    /// A door's secret.
    var secret: ValueType<Secret> {
        ValueType<Secret>.secret.map { secret throws(Complaint) in
            guard secret.isDemo, let exposed = listeners.first(where: { !$0.url.isLoopback })
            else { return secret }
            throw Complaint(
                "is the public demo-secret, and \(exposed.url) is not on loopback",
                "Give a secret of your own, such as the output of 'openssl rand -hex 32'.")
        }
    }
}

extension Secret {
    /// The one in the sample file is public, so it is good on loopback only.
    package var isDemo: Bool { matches("demo-secret") }
}
